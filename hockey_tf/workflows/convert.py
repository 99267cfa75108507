"""Converts label files, and turns saved scores into events again."""

import dataclasses
from collections.abc import Mapping
from pathlib import Path

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.timeline import csv_format, scores
from hockey_tf.timeline.events import Timeline, class_key

ByClass = float | Mapping[str, float] | None
"""One number for every class, or a number for each class named."""


def convert(
    source: storage.PathLike,
    target: storage.PathLike,
    *,
    threshold: ByClass = None,
    max_gap_s: ByClass = None,
    min_duration_s: ByClass = None,
    overwrite: bool = False,
) -> Timeline:
    """Writes the events of a CSV or a `scores.npz` as a CSV. For scores, the keywords change the model's rules."""
    source, target = Path(source), Path(target)
    if target.suffix.lower() != ".csv":
        raise InputError(f"{target}: the name must end in .csv.")
    if target.exists() and not overwrite:
        raise InputError(f"{target}: the file exists. Name another, or add --overwrite.")
    changes = {"threshold": threshold, "max_gap_s": max_gap_s, "min_duration_s": min_duration_s}
    changes = {field: change for field, change in changes.items() if change is not None}
    if source.suffix.lower() == ".npz":
        saved, rules = scores.read_scores(source)
        by_class = dict(zip(map(class_key, saved.classes), rules, strict=True))
        for field, change in changes.items():
            for name, value in (
                change if isinstance(change, Mapping) else dict.fromkeys(saved.classes, change)
            ).items():
                if class_key(name) not in by_class:
                    raise InputError(f'{source}: it has no class "{name}". Its classes are {", ".join(saved.classes)}.')
                if value is None or not 0 <= value <= (most := 1 if field == "threshold" else 3600):
                    raise InputError(f"--{field}={value}: it must be from 0 to {most}.")
                by_class[class_key(name)] = dataclasses.replace(by_class[class_key(name)], **{field: value})
        timeline = saved.to_timeline(list(by_class.values()))
    elif changes:
        raise InputError(f"{source}: --{next(iter(changes))} applies to a scores.npz only.")
    else:
        timeline = csv_format.read_csv(source)
    csv_format.write_csv(target, timeline)
    return timeline
