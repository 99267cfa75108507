"""Small videos whose right results are known, made by the tests themselves."""

from fractions import Fraction

import av
import numpy as np

WIDTH, HEIGHT = 160, 96


def write(
    path,
    pictures,
    fps=25,
    times_s=None,
    codec="libx264",
    pix_fmt="yuv420p",
    options=None,
    rotation=0,
    options_of_codec=None,
    **fields,
):
    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(str(path), "w", options=options or {}) as container:
        stream = container.add_stream(codec, Fraction(fps), options_of_codec)
        stream.height, stream.width = pictures[0].shape[:2]
        stream.pix_fmt = pix_fmt
        for name, value in fields.items():
            setattr(stream.codec_context, name, value)
        if rotation:
            stream.set_display_rotation(rotation)
        if times_s is not None:
            stream.codec_context.time_base = Fraction(1, 3000)
        for index, picture in enumerate(pictures):
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(picture), format="rgb24")
            if times_s is not None:
                frame.pts, frame.time_base = round(times_s[index] * 3000), Fraction(1, 3000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def flash(times_s, size=(HEIGHT, WIDTH)):
    """A dark, noisy scene whose left half is white from 2 s to 3 s."""
    pictures = np.random.default_rng(0).integers(40, 56, (len(times_s), *size, 1), np.uint8).repeat(3, axis=-1)
    pictures[(times_s >= 2 - 1e-9) & (times_s < 3 - 1e-9), :, : size[1] // 2] = 255
    return pictures


def write_game(path, events, duration_s=8.0, seed=0, fps=25, labelled=True, key_frames=250):
    """A game in which "Top" lights the top of the picture and "Bottom" darkens its bottom."""
    rng = np.random.default_rng(seed)
    times_s = (np.arange(round(duration_s * fps)) + 0.5) / fps
    background = rng.integers(110, 140, (HEIGHT // 16, WIDTH // 16, 3), np.uint8).repeat(16, 0).repeat(16, 1)
    pictures = np.tile(background, (len(times_s), 1, 1, 1))
    for label, start_s, end_s in events:
        during = (times_s >= start_s) & (times_s < end_s)
        if label == "Top":
            pictures[during, 8:40, 30:130] = 240
        elif label == "Bottom":
            pictures[during, 56:88, 30:130] = 15
    write(path, pictures, fps, gop_size=key_frames)
    if labelled:
        rows = "".join(f"{label},{start_s},{end_s}\n" for label, start_s, end_s in events)
        path.with_suffix(".csv").write_text("label,start,end\n" + rows)
    return path


GAMES = {
    "train/a": [("Top", 1, 3), ("Bottom", 2, 5), ("Top", 9, 10)],
    "train/b": [("Bottom", 0, 2), ("Top", 4, 7), ("Bottom", 10, 12)],
    "train/c": [("Top", 0, 1), ("Bottom", 6, 9), ("Top", 8, 11)],
    "val/d": [("Top", 2, 4), ("Bottom", 7, 10)],
    "test/e": [("Bottom", 1, 4), ("Top", 3, 6), ("Top", 9, 11)],
}


def write_data_folder(folder):
    for seed, (name, events) in enumerate(GAMES.items()):
        write_game(folder / f"{name}.mp4", events, duration_s=12, seed=seed)
    return folder
