"""An event's tags as one text: `group=text|group=text`. A backslash comes before any of the three marks in a name."""

import re
from collections.abc import Iterable

_TAG = re.compile(r"(?:((?:\\.|[^\\|=])*+)=)?((?:\\.?|[^\\|])*+)", re.DOTALL)


def join(pairs: Iterable[tuple[str, str]]) -> str:
    """A tag with no group is its text alone."""
    escaped = ([re.sub(r"[\\|=]", r"\\\g<0>", part) for part in pair] for pair in pairs)
    return "|".join(f"{group}={text}" if group else text for group, text in escaped if group or text)


def split(tags: str) -> list[tuple[str, str]]:
    return [(_unescaped(group), _unescaped(text)) for group, text in _TAG.findall(tags) if group or text]


def _unescaped(text: str) -> str:
    return re.sub(r"\\([\\|=])", r"\1", text)
