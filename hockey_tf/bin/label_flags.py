"""The flags of the commands that read label files."""

import sys
from collections.abc import Callable
from typing import Any

from absl import flags

from hockey_tf.errors import InputError
from hockey_tf.timeline import times
from hockey_tf.timeline.condensing import DEFAULT_MARGIN_S
from hockey_tf.timeline.reading import Reading


def reading() -> Callable[[], Reading]:
    """Defines the flags, and returns a function that gives their values."""
    mapping = _string("mapping", "A CSV of code,label,lead,lag that renames, merges, drops and trims codes.")
    offset = seconds("offset", 0, "Added to every label's time. Negative if the timeline began before the video.")
    length = seconds("length", None, "The length of an event that has only one time. Default: 1 s.")
    columns = _string("columns", "The file's own headings, such as label:Action,start:In,end:Out.")

    def value() -> Reading:
        pairs = [pair.partition(":") for pair in columns.value.split(",")] if columns.value else []
        if not all(heading.strip() for _, _, heading in pairs):
            raise InputError(f"--columns={columns.value}: it takes pairs such as label:Action,start:In,end:Out.")
        return Reading(mapping.value, offset(), {name.strip().lower(): heading for name, _, heading in pairs}, length())

    return value


def margins() -> Callable[[], dict[str, float]]:
    lead = seconds("lead", DEFAULT_MARGIN_S, "Seconds kept before each event.")
    lag = seconds("lag", DEFAULT_MARGIN_S, "Seconds kept after each event.")
    return lambda: {"lead_s": lead(), "lag_s": lag()}


def seconds(name: str, default: float | None, help_text: str) -> Callable[[], Any]:
    """A flag that takes seconds, mm:ss or hh:mm:ss.f."""
    holder = _string(name, help_text + (f" Default: {default:g}." if default else ""))

    def value() -> float | None:
        try:
            return default if holder.value is None else times.parse_signed(holder.value)
        except ValueError as error:
            raise InputError(f"--{name}: {error}. Write seconds, such as 75.5, or a time such as 1:15.5.") from None

    return value


def _string(name: str, help_text: str) -> flags.FlagHolder:
    return flags.DEFINE_string(name, None, help_text, module_name=sys.argv[0])
