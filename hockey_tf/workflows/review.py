"""Serves the page on which a person labels or corrects a game."""

from collections.abc import Sequence
from pathlib import Path

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.report import playable, review_server
from hockey_tf.report.review_labels import Predictions, ReviewedLabels
from hockey_tf.timeline import class_list, label_files, scores
from hockey_tf.training.dealing import SPLIT_NAMES
from hockey_tf.video import reader
from hockey_tf.workflows import results


def review(
    videos: storage.PathLike | Sequence[storage.PathLike],
    predictions: storage.PathLike | None = None,
    *,
    classes: Sequence[str] = (),
    port: int = 0,
) -> review_server.ReviewServer:
    """Returns a server that already listens on loopback. Open its `url`, and call its `serve_forever`.

    Args:
        videos: One file, or a folder of one game's segments, or all the files in such a folder.
        predictions: A folder that `analyze` wrote, its `--out`, or a file of events.
        classes: To offer, beside those of the labels, the predictions and the other games in the folder.
        port: 0 takes any free one.
    """
    video = reader.Video(_one_game([Path(each).absolute() for each in storage.as_list(videos)]))
    folder = video.path.parent
    listed = class_list.listed_classes([folder, folder.parent] if folder.name.lower() in SPLIT_NAMES else [folder])
    predicted = _read_predictions(Path(predictions), video) if predictions else None
    labels = ReviewedLabels(video, predicted, classes, listed)
    files = {playable.copy_of(file): file.measured_duration_s for file in video.files}
    return review_server.ReviewServer(video, files, labels, port)


def _one_game(paths: list[Path]) -> Path:
    if not paths:
        raise InputError("review: name a video.")
    if paths[1:] and paths != reader.videos_in(paths[0].parent):
        raise InputError("review: put the segments of one game in a folder of their own, and name that folder.")
    return paths[0].parent if paths[1:] else paths[0]


def _read_predictions(path: Path, video: reader.Video) -> Predictions:
    if not path.is_dir():
        return Predictions(label_files.of_video(path, label_files.read(path), video))
    folder = results.folder_of(path, video)
    timeline = label_files.read(folder / results.EVENTS_FILE)
    saved = folder / results.SCORES_FILE
    return Predictions(timeline, *scores.read_scores(saved)) if saved.exists() else Predictions(timeline)
