"""ActivityNet's JSON: for each video, a list of `segment` and `label`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.timeline import rows, tables
from hockey_tf.timeline.events import Event, Timeline
from hockey_tf.timeline.reading import Reading

_EXTRAS = {"score": "confidence", "track": "track", "tags": "tags"}


def read(path: Path, reading: Reading) -> Timeline:
    storage.check_size(path, tables.MAX_FILE_BYTES)
    return rows.to_timeline(path, _rows(path, storage.read_json(path)), reading, from_tagging_tool=True)


def _rows(path: Path, content: Any) -> Iterator[rows.Row]:
    """The videos are under "database" in labels, under "results" in predictions, or at the top."""
    place = str(path)
    try:
        for video, entry in content.get("database", content.get("results", content)).items():
            place = f"{path}, {video}"
            for number, each in enumerate(entry if isinstance(entry, list) else entry["annotations"], start=1):
                place = f"{path}, {video}, segment {number}"
                if not isinstance(each["segment"], list) or len(each["segment"]) != 2:
                    raise TypeError("a segment is a start and an end")
                cells = dict(zip(("start", "end"), each["segment"], strict=True), label=each["label"], video=video)
                cells |= {ours: each.get(theirs) for theirs, ours in _EXTRAS.items()}
                yield place, {name: "" if value is None else str(value).strip() for name, value in cells.items()}
    except (AttributeError, TypeError, KeyError) as error:
        cause = f"{error} is missing" if isinstance(error, KeyError) else error
        raise InputError(f"{place}: this is not ActivityNet's layout ({cause}).") from None


def write(path: Path, timeline: Timeline) -> None:
    """Events that name no video go under the file's own stem."""
    database: dict[str, dict[str, list]] = {}
    for event in timeline:
        database.setdefault(event.video or path.stem, {"annotations": []})["annotations"].append(_annotation(event))
    storage.write_json(path, {"database": database})


def _annotation(event: Event) -> dict[str, Any]:
    extras = {theirs: value for theirs, ours in _EXTRAS.items() if (value := getattr(event, ours)) not in (None, "")}
    return {"segment": [event.start_s, event.end_s], "label": event.label, **extras}
