"""The one video reader. It decodes in order and places frames by timestamp, never by index."""

import contextlib
import math
from collections.abc import Iterator
from pathlib import Path

import av

from hockey_tf.errors import InputError

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".mkv", ".webm", ".avi", ".mpg", ".mpeg", ".ts", ".mts", ".m2ts", ".wmv", ".flv"}
    | {".mxf", ".3gp", ".ogv", ".h264", ".h265", ".hevc"}
)
MAX_PIXELS = 8192 * 4320
MAX_DURATION_S = 24 * 3600
# In a broadcast stream, a longer jump of the clock is a join and not a pause. FFmpeg uses the same figure.
_CLOCK_JUMP_S = 10.0
_MISSING_TAIL_S = 0.5


class Video:
    """A video file, whose times are seconds from its first frame.

    Attributes:
        stated_duration_s: From the header, which may be wrong or silent. Good for estimates only.
        duration_s: The end of the last frame decoded so far.
        shortfall: Once the file is read to its end: a message if that end came early, else None.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        self.duration_s = 0.0
        self.shortfall: str | None = None
        with self._open() as stream:
            self.stated_duration_s = _stated_duration_s(stream)
            self.fps = float(stream.guessed_rate or stream.average_rate or 25)
            self.pixel_aspect = float(stream.sample_aspect_ratio or 1)
            pixels = stream.codec_context.width * stream.codec_context.height
            self._clock_may_jump = bool(av.format.Flags(stream.container.format.flags) & av.format.Flags.ts_discont)
        if pixels > MAX_PIXELS:
            raise InputError(f"{path}: the picture is larger than the limit of 8192x4320. Scale it down.")
        if not self._clock_may_jump:
            self._check_duration(self.stated_duration_s or 0)

    def timed_frames(self) -> Iterator[tuple[float, av.VideoFrame]]:
        """Yields each frame with the time at which it appears. Times start at 0 and always rise."""
        origin_s, previous_s, self.duration_s = None, -math.inf, 0.0
        for frame in self._decode():
            stamp_s = None if frame.pts is None else frame.time
            time_s = self.duration_s
            if stamp_s is not None:
                jump_s = math.inf if origin_s is None else stamp_s - origin_s - previous_s
                if origin_s is None or (self._clock_may_jump and not 0 < jump_s < _CLOCK_JUMP_S):
                    origin_s = stamp_s - self.duration_s
                time_s = max(stamp_s - origin_s, previous_s + 1e-4)
            self._check_duration(time_s)
            shown_s = float(frame.duration * frame.time_base) if frame.duration and frame.time_base else 1 / self.fps
            previous_s, self.duration_s = time_s, time_s + shown_s
            yield time_s, frame
        if self.duration_s == 0:
            raise InputError(f"{self.path}: no frame of this video can be decoded.")
        stated_s = self.stated_duration_s
        if stated_s and not self._clock_may_jump and self.duration_s < stated_s - _MISSING_TAIL_S:
            self.shortfall = f"{self.path}: the file is cut short, at {self.duration_s:.1f} s of {stated_s:.1f} s."

    def resampled(self, fps: float) -> Iterator[av.VideoFrame]:
        """Yields, for each i, the frame on show at (i + 0.5) / fps. There is at least one."""
        count, showing = 0, None
        for time_s, frame in self.timed_frames():
            while showing is not None and (count + 0.5) / fps < time_s - 1e-6:
                yield showing
                count += 1
            showing = frame
        while showing is not None and (count == 0 or (count + 0.5) / fps < self.duration_s - 1e-6):
            yield showing
            count += 1

    def first_frame(self) -> av.VideoFrame:
        return next(self.timed_frames())[1]

    def _decode(self) -> Iterator[av.VideoFrame]:
        with self._open() as stream:
            stream.thread_type = "AUTO"
            packets = stream.container.demux(stream)  # type: ignore[attr-defined]
            try:
                # Timestamps keep later frames in place, so one bad packet need not cost the game. One that
                # is known to be bad stays out, since a threaded decoder would lose its neighbours with it.
                for packet in (packet for packet in packets if not packet.is_corrupt):
                    with contextlib.suppress(av.InvalidDataError):
                        yield from packet.decode()
            except av.FFmpegError as error:
                self.shortfall = f"{self.path}: reading stopped at {self.duration_s:.1f} s ({error.strerror})."

    @contextlib.contextmanager
    def _open(self) -> Iterator[av.VideoStream]:
        try:
            # An absolute path cannot be mistaken for a protocol, whatever colons its name holds.
            container = av.open(str(self.path.absolute()), metadata_errors="replace")
        except av.FFmpegError as error:
            raise InputError(f"{self.path}: cannot be read as a video ({error.strerror}).") from None
        with container:
            cover_art = av.stream.Disposition.attached_pic
            streams = [stream for stream in container.streams.video if not stream.disposition & cover_art]
            if not streams or streams[0].codec_context is None:
                raise InputError(f"{self.path}: the file has no video track that can be decoded.")
            yield streams[0]

    def _check_duration(self, duration_s: float) -> None:
        if duration_s > MAX_DURATION_S:
            raise InputError(f"{self.path}: the video is longer than the limit of 24 hours. Split it.")


def _stated_duration_s(stream: av.VideoStream) -> float | None:
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    with contextlib.suppress(KeyError, ValueError):
        # Matroska has no duration for a track, only this tag, which is the time of its end.
        hours, minutes, seconds = map(float, stream.metadata["DURATION"].split(":"))
        return hours * 3600 + minutes * 60 + seconds - float((stream.start_time or 0) * (stream.time_base or 0))
    return None
