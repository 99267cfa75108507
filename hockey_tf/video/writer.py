"""Writes H.264 that browsers and phones play."""

from collections.abc import Iterable
from fractions import Fraction
from pathlib import Path

import av
import numpy as np

from hockey_tf import storage


def write_video(path: Path, pictures: Iterable[np.ndarray], fps: float, preset: str = "veryfast") -> None:
    """Encodes (height, width, 3) RGB pictures as an MP4 file, at the size of the first."""
    with (
        storage.whole(path) as staged,
        av.open(str(staged.absolute()), "w", format="mp4", options={"movflags": "+faststart"}) as container,
    ):
        stream = container.add_stream("libx264", Fraction(fps).limit_denominator(1001), {"preset": preset})
        stream.pix_fmt = "yuv420p"
        for index, picture in enumerate(pictures):
            if index == 0:
                stream.height, stream.width = (side + side % 2 for side in picture.shape[:2])
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, format="rgb24")))
        container.mux(stream.encode())
