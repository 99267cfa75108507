"""A labelled example of the players task, before its pictures are read."""

import dataclasses
from pathlib import Path

import numpy as np

from hockey_tf import skeleton
from hockey_tf.errors import InputError


@dataclasses.dataclass(frozen=True, eq=False)
class Sequence:
    """Three frames of one player.

    Attributes:
        place: The file and the sequence in it, for messages.
        joints: (3, 18, 2) in the images' pixels, NaN where unlabelled.
        boxes: (3, 4): left, top, width and height.
        video: Sequences of one video stay on one side of a split.
        frames: The number of each image in that video.
        digests: Of the images' bytes, by which copies are known.
    """

    place: str
    images: tuple[Path, ...]
    joints: np.ndarray
    boxes: np.ndarray
    action: str
    video: str
    frames: tuple[int, ...]
    split: str | None = None
    digests: tuple[str, ...] = ()


def boxes_for(place: str, joints: np.ndarray, given: np.ndarray | None = None) -> np.ndarray:
    """Each frame's own box if it has one, or else that around its joints."""
    boxes = np.full((len(joints), 4), np.nan) if given is None else given.copy()
    for box, own in zip(boxes, joints, strict=True):
        if not max(box[2:]) >= 1 and np.isfinite(own).any():
            box[:] = skeleton.box_around(own)
        if not (np.isfinite(box).all() and max(box[2:]) >= 1):
            raise InputError(f"{place}: a frame has no box, and too few joints to make one. Label it, or remove it.")
    return boxes
