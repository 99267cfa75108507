"""Turns decoded frames into upright arrays."""

import av
import cv2
import numpy as np

Crop = tuple[float, float, float, float]
"""Left, top, width and height, as shares of the upright picture."""

WHOLE_PICTURE: Crop = (0.0, 0.0, 1.0, 1.0)

_LUMA_FIRST = {f"{family}{chroma}p" for family in ("yuv", "yuvj") for chroma in (420, 422, 444)} | {"nv12"}
_TO_FULL_RANGE = np.clip(np.round((np.arange(256) - 16) * 255 / 219), 0, 255).astype(np.uint8)


def upright_size(frame: av.VideoFrame) -> tuple[int, int]:
    """Width and height in stored pixels."""
    return (frame.height, frame.width) if quarter_turns(frame) % 2 else (frame.width, frame.height)


def rgb(frame: av.VideoFrame, pixel_aspect: float = 1.0) -> np.ndarray:
    """The picture as a player shows it: (height, width, 3), upright, with square pixels."""
    picture = frame.to_ndarray(format="rgb24", width=round(frame.width * pixel_aspect), height=frame.height)
    return np.ascontiguousarray(np.rot90(picture, quarter_turns(frame)))


def small_grey(frame: av.VideoFrame, width: int, height: int, crop: Crop = WHOLE_PICTURE) -> np.ndarray:
    """The cropped picture in full-range grey, averaged down to (height, width).

    Most video stores grey as its first plane, so no colour conversion is needed.
    """
    is_luma = frame.format.name in _LUMA_FIRST
    grey: np.ndarray
    if is_luma:
        plane = frame.planes[0]
        grey = np.frombuffer(memoryview(plane), np.uint8).reshape(frame.height, -1)[:, : frame.width]
    else:
        grey = cv2.cvtColor(frame.to_ndarray(format="rgb24"), cv2.COLOR_RGB2GRAY)
    grey = np.rot90(grey, quarter_turns(frame))
    left, right = crop_span(crop[0], crop[2], grey.shape[1])
    top, bottom = crop_span(crop[1], crop[3], grey.shape[0])
    grey = grey[top:bottom, left:right]
    grey = shrunk(grey, width, height)
    full_range = frame.color_range == av.video.reformatter.ColorRange.JPEG or "yuvj" in frame.format.name
    return cv2.LUT(grey, _TO_FULL_RANGE) if is_luma and not full_range else grey.copy()


def shrunk(picture: np.ndarray, width: int, height: int) -> np.ndarray:
    """Averages a picture down by bilinear steps of at most a half, which is many times quicker than INTER_AREA."""
    while picture.shape[:2] != (height, width):
        sides = zip(picture.shape[1::-1], (width, height), strict=True)
        picture = cv2.resize(picture, [goal if now <= 2 * goal else max(2 * goal, -(-now // 2)) for now, goal in sides])
    return picture


def crop_span(first_share: float, length_share: float, pixels: int) -> tuple[int, int]:
    """The first pixel of a crop along one axis, and the one after its last. It is never empty."""
    first = min(round(first_share * pixels), pixels - 1)
    return first, max(round((first_share + length_share) * pixels), first + 1)


def quarter_turns(frame: av.VideoFrame) -> int:
    return round(frame.rotation / 90) % 4
