"""`report.html`: the video above a clickable timeline. It needs no server and loads nothing from the internet."""

import base64
import html
import importlib.resources
import json
import os
import string
import urllib.parse
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hockey_tf import storage
from hockey_tf.timeline.events import Timeline
from hockey_tf.timeline.scores import EventRule, Scores


def write_report(
    path: Path, video: Path, timeline: Timeline, scores: Scores, rules: Sequence[EventRule], notice: str | None
) -> None:
    """The page links to the video by a relative path, so the two can be moved together."""
    lanes = [
        {
            "name": name,
            "threshold": rule.threshold,
            "scores": base64.b64encode(np.round(column * 255).astype(np.uint8).tobytes()).decode(),
            "events": [[event.start_s, event.end_s, event.confidence] for event in timeline.of_class(name)],
        }
        for name, rule, column in zip(scores.classes, rules, scores.values.T, strict=True)
    ]
    link = Path(os.path.relpath(video.resolve(), path.parent.resolve())).as_posix()
    step_s = float(np.diff(scores.times_s[:2]).sum()) or 1.0
    game = {"duration": scores.end_s, "firstStep": float(scores.times_s[0]), "step": step_s, "lanes": lanes}
    page = string.Template(_asset("report.html")).substitute(
        title=html.escape(video.name),
        notice=html.escape(notice or ""),
        video=urllib.parse.quote(os.fsencode(link)),
        game=json.dumps(game).replace("<", "\\u003c"),
        style=_asset("page.css"),
        script=_asset("timeline.js") + _asset("report.js"),
    )
    storage.write_bytes(path, page.encode(errors="replace"))


def _asset(name: str) -> str:
    return importlib.resources.files(__package__).joinpath("assets", name).read_text(encoding="utf-8")
