from fractions import Fraction

import av
import numpy as np
import pytest

from hockey_tf.errors import InputError
from hockey_tf.timeline import intervals
from hockey_tf.video import pictures
from hockey_tf.video.reader import Video
from tests import footage

AT_30 = np.arange(120) / 30
UNEVEN = AT_30[(AT_30 >= 2) | (np.arange(120) % 3 == 0)]


def clean(path, **options):
    return footage.write(path, footage.flash(AT_30), 30, **options)


def white_spans_s(path):
    """When the left half is white, at 20 frames a second, and the length of the video."""
    greys = np.stack([pictures.small_grey(frame, 16, 8) for frame in Video(path).resampled(20)])
    assert greys[:, :, 9:].mean() == pytest.approx(47.5, abs=3)
    return (intervals.runs(greys[:, :, :7].min(axis=(1, 2)) > 245) / 20).tolist(), len(greys) / 20


MAKERS = {
    "clean.mp4": clean,
    "ntsc.mp4": lambda path: footage.write(path, footage.flash(AT_30 * 1.001), Fraction(30000, 1001)),
    "slow.mp4": lambda path: footage.write(path, footage.flash(np.arange(20) / 5), 5),
    "variable.mp4": lambda path: footage.write(path, footage.flash(UNEVEN), 30, UNEVEN),
    "variable.mkv": lambda path: footage.write(path, footage.flash(UNEVEN), 30, UNEVEN),
    "late.ts": lambda path: clean(path, times_s=AT_30 + 10),
    "late.mkv": lambda path: clean(path, times_s=AT_30 + 10),
    "bare.h264": clean,
    "reordered.avi": clean,
    "ten_bit.mp4": lambda path: clean(path, pix_fmt="yuv420p10le"),
    "full_range.avi": lambda path: clean(path, codec="mjpeg", pix_fmt="yuvj420p"),
    "odd.mp4": lambda path: footage.write(path, footage.flash(AT_30, (97, 161)), 30, pix_fmt="yuv444p"),
    "phone.mp4": lambda path: footage.write(path, np.rot90(footage.flash(AT_30), -1, (1, 2)), 30, rotation=90),
    "concat:a b é.mp4": clean,
}


@pytest.mark.parametrize("name", MAKERS)
def test_every_way_of_storing_a_scene_gives_the_same_times_and_greys(tmp_path, name):
    path = MAKERS[name](tmp_path / name)
    assert white_spans_s(path) == ([[2, 3]], 4)
    video = Video(path)
    assert len(list(video.timed_frames())) > 0 and video.shortfall is None


def test_joined_streams_of_two_sizes_share_one_clock(tmp_path):
    first = clean(tmp_path / "first.ts")
    second = footage.write(tmp_path / "second.ts", footage.flash(AT_30, (192, 320)), 30)
    (joined := tmp_path / "joined.ts").write_bytes(first.read_bytes() + second.read_bytes())
    assert white_spans_s(joined) == ([[2, 3], [6, 7]], 8)


@pytest.mark.parametrize(("name", "options"), [("cut.mp4", {"movflags": "+faststart"}), ("cut.mkv", {})])
def test_a_truncated_file_gives_what_it_has_and_says_so(tmp_path, name, options):
    path = clean(tmp_path / name, options=options)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    video = Video(path)
    assert 20 < len(list(video.resampled(30))) < 100
    assert "cut short" in video.shortfall


def test_files_without_video_are_refused_by_name(tmp_path):
    (tmp_path / "text.mp4").write_text("not a video")
    with av.open(str(tmp_path / "sound.mp4"), "w") as container:
        stream, frame = container.add_stream("aac", 8000), av.AudioFrame("fltp", "stereo", 1024)
        frame.sample_rate = 8000
        for plane in frame.planes:
            plane.update(bytes(plane.buffer_size))
        container.mux(stream.encode(frame) + stream.encode())
    for name, cause in [("text.mp4", "cannot be read"), ("sound.mp4", "no video track"), ("gone.mp4", "No such file")]:
        with pytest.raises(InputError, match=f"{name}: .*{cause}"):
            Video(tmp_path / name)


def test_a_crop_is_of_the_upright_picture(tmp_path):
    frame = list(Video(MAKERS["phone.mp4"](tmp_path / "phone.mp4")).resampled(1))[2]
    assert pictures.upright_size(frame) == (160, 96)
    assert pictures.small_grey(frame, 8, 8, (0, 0, 0.45, 1)).min() > 245
    assert pictures.small_grey(frame, 8, 8, (0.55, 0, 0.45, 1)).max() < 60
