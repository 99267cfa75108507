"""The CSV that labels and predictions share."""

import math
from pathlib import Path

from hockey_tf.errors import InputError
from hockey_tf.timeline import tables, times
from hockey_tf.timeline.events import Event, Timeline

MAX_EVENTS = 500_000
_COLUMNS = {
    "label": ("label", "class", "code", "event", "action"),
    "start": ("start", "start time", "starttime", "begin", "from"),
    "end": ("end", "end time", "endtime", "stop", "to"),
    "confidence": ("confidence",),
    "track": ("track",),
    "video": ("video",),
    "tags": ("tags",),
}


def read_csv(path: Path) -> Timeline:
    table = tables.Table(path, _COLUMNS, required=("label", "start", "end"))
    rows = []
    for place, row in table:
        rows.append((place, row))
        if len(rows) > MAX_EVENTS:
            raise InputError(f"{path}: the file has more events than the limit of {MAX_EVENTS:,}.")
    marks = times.decimal_marks(row[column] for _, row in rows for column in ("start", "end"))
    if not marks and table.separator == ";" and any("," in row["start"] + row["end"] for _, row in rows):
        marks = {","}  # Spreadsheets use semicolons where the comma is the decimal point.
    return Timeline(_event(place, row, marks) for place, row in rows)


def write_csv(path: Path, timeline: Timeline) -> None:
    extras = [name for name in ("track", "video", "tags") if any(getattr(event, name) for event in timeline)]
    # An empty timeline keeps the column, so that every prediction file has the same header.
    if not len(timeline) or any(event.confidence is not None for event in timeline):
        extras.insert(0, "confidence")
    rows = ([e.label, e.start_s, e.end_s, *(getattr(e, name) for name in extras)] for e in timeline)
    tables.write_table(path, ["label", "start", "end", *extras], rows)


def _event(place: str, row: dict[str, str], marks: set[str]) -> Event:
    label = " ".join(row["label"].replace("\0", "").split())
    for column in ("label", "start", "end"):
        if not row[column]:
            raise InputError(f"{place}: the {column} is missing. Fill it in, or delete the row.")
    try:
        start_s, end_s = (times.parse_seconds(row[column], marks) for column in ("start", "end"))
    except ValueError as error:
        raise InputError(f"{place}: {error}. Write seconds, such as 75.5, or a time such as 1:15.5.") from None
    if end_s <= start_s:
        order = "before it starts at" if end_s < start_s else "just as it starts at"
        raise InputError(f'{place}: "{label}" ends at {end_s} s, {order} {start_s} s. Check the two times.')
    text = {name: row.get(name, "") for name in ("track", "video", "tags")}
    return Event(label, start_s, end_s, _confidence(place, row.get("confidence", "")), place=place, **text)


def _confidence(place: str, text: str) -> float | None:
    if not text:
        return None
    try:
        confidence = float(text.removesuffix("%").replace(",", ".")) / (100 if text.endswith("%") else 1)
    except ValueError:
        confidence = math.nan
    if not 0 <= confidence <= 1:
        raise InputError(f'{place}: the confidence "{text}" is not a number from 0 to 1.')
    return confidence
