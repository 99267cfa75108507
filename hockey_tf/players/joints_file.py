"""`joints.csv`: a row for each player in each frame, written and read as a stream."""

import csv
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import TextIO

import numpy as np

from hockey_tf import skeleton
from hockey_tf.players.analysis import Sighting

_HEADER = [
    "frame",
    "time",
    "track",
    *(f"{name}_{part}" for name in skeleton.JOINTS for part in ("x", "y", "confidence")),
]


def written(file: TextIO, found: Iterable[Sighting]) -> Iterator[Sighting]:
    """Writes each sighting as it passes. Frames count from 1, as MOT's do. A joint that was never learnt is empty."""
    print(*_HEADER, sep=",", file=file)
    for each in found:
        joints = (f"{x:.1f},{y:.1f},{sure:.3f}" if sure else ",,0" for x, y, sure in each.joints_in_pixels.tolist())
        print(each.frame + 1, f"{each.time_s:.3f}", each.stretch[0], *joints, sep=",", file=file)
        yield each


def read(path: Path) -> Iterator[tuple[int, str, np.ndarray]]:
    """Yields the frame, counted from 0, the track, and the joints (18, 3)."""
    with path.open() as file:
        rows = csv.reader(file)
        next(rows)
        for frame, _, track, *cells in rows:
            yield int(frame) - 1, track, np.array([float(cell or "nan") for cell in cells]).reshape(-1, 3)
