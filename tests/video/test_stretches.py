import av
import numpy as np
import pytest

from hockey_tf import threads
from hockey_tf.video import pictures, stretches
from hockey_tf.video.reader import Video
from tests import footage

COUNT = 510
EVEN = np.arange(COUNT) / 30
UNEVEN = np.cumsum(np.r_[0, np.random.default_rng(0).choice([1, 1, 2, 4], COUNT - 1)]) / 60 * 1.1
QUICK = {"preset": "veryfast", "crf": "12"}


def numbered(path, times_s=EVEN, x264="", **options):
    """Each frame shows its own number, in ten black or white stripes."""
    bits = (np.arange(len(times_s))[:, None] >> np.arange(10) & 1).astype(np.uint8) * 255
    frames = np.broadcast_to(bits.repeat(16, axis=1)[:, None, :, None], (len(times_s), 32, 160, 3))
    options.setdefault("options_of_codec", QUICK | {"x264-params": f"keyint=45:scenecut=0:b-adapt=0:{x264}"})
    return footage.write(path, frames, 30, times_s, **options)


def number_of(frame):
    return np.array((pictures.small_grey(frame, 10, 1)[0] > 128) @ 2 ** np.arange(10))


def on_show(times_s, fps, count):
    return np.searchsorted(times_s, (np.arange(count) + 0.5) / fps + 1e-6) - 1


CASES = {
    "plain.mp4": {},
    "plain.mkv": {},
    "variable.mp4": {"times_s": UNEVEN},
    "open_groups.mp4": {"x264": "open-gop=1"},
    "no_whole_key_frames.mp4": {"x264": "intra-refresh=1"},
    "one_key_frame.mp4": {"x264": "keyint=9999"},
    "hevc.mp4": {"codec": "libx265", "options_of_codec": {"preset": "ultrafast", "x265-params": "keyint=45"}},
    "vp9.webm": {"codec": "libvpx-vp9", "options_of_codec": {"deadline": "realtime", "g": "45"}},
}


@pytest.mark.parametrize("fps", [7, 25, 50])
@pytest.mark.parametrize("name", CASES)
def test_each_picture_is_the_frame_on_show(tmp_path, name, fps):
    video = Video(numbered(tmp_path / name, **CASES[name]))
    with av.open(str(video.path)) as container:
        times_s = sorted(float(packet.pts * packet.time_base) for packet in container.demux() if packet.size)
    found = list(video.small_pictures(fps, number_of))
    assert video.duration_s == pytest.approx(CASES[name].get("times_s", EVEN)[-1] + 1 / 30, abs=0.04)
    assert found == on_show(times_s, fps, len(found)).tolist()
    assert len(found) == pytest.approx(video.duration_s * fps, abs=0.51) and video.shortfall is None


@pytest.mark.parametrize("name", ["plain.mp4", "open_groups.mp4", "hevc.mp4"])
def test_all_but_the_end_of_a_usual_file_is_decoded_in_parallel(tmp_path, name):
    timed = Video(numbered(tmp_path / name, **CASES[name]))._timed_pictures(25, number_of)
    assert next(time_s for time_s, shown in timed if isinstance(shown, av.VideoFrame)) == pytest.approx(13.5)


def test_many_cores_give_each_decoder_threads_and_the_same_pictures(tmp_path, monkeypatch):
    monkeypatch.setattr(threads, "CORES", 16)
    monkeypatch.setattr(stretches, "_DECODERS", 4)
    video = Video(numbered(tmp_path / "game.mp4", x264="open-gop=1"))
    assert list(video.small_pictures(7, number_of)) == on_show(EVEN, 7, 119).tolist()
    assert max(time_s for time_s, shown in video._timed_pictures(7, number_of) if isinstance(shown, np.ndarray)) > 13


def test_a_joined_file_is_sampled_on_the_clock_of_the_whole(tmp_path):
    numbered(tmp_path / "1.mp4", EVEN[:47])
    numbered(tmp_path / "2.mp4")
    found = list(Video(tmp_path).small_pictures(7, number_of))
    shown = on_show(np.arange(47 + COUNT) / 30, 7, 130)
    assert found == np.where(shown < 47, shown, shown - 47).tolist()


def test_a_turned_file_is_upright_throughout(tmp_path):
    video = Video(numbered(tmp_path / "phone.mp4", rotation=90))
    assert {tuple(size) for size in video.small_pictures(5, lambda f: np.array(pictures.upright_size(f)))} == {
        (32, 160)
    }


@pytest.mark.parametrize("damage", ["cut", "zeroed"])
def test_a_damaged_file_gives_what_the_plain_reader_does(tmp_path, damage):
    content = (path := numbered(tmp_path / "game.mp4", options={"movflags": "+faststart"})).read_bytes()
    middle = len(content) * 3 // 4
    path.write_bytes(content[:middle] + (b"" if damage == "cut" else bytes(40) + content[middle + 40 :]))
    plain, video = Video(path), Video(path)
    expected = list(map(number_of, plain.resampled(25)))
    found = list(video.small_pictures(25, number_of))
    assert len(found) == len(expected) > 200 and video.shortfall == plain.shortfall
    assert (np.array(found) != expected).sum() <= (0 if damage == "cut" else 45)
