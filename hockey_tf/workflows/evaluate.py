"""Scores a run, or a file of predictions, against labels."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path, PurePath
from typing import Any

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.events import held_out, unseen_games
from hockey_tf.events.held_out import ScoredGame
from hockey_tf.events.model_spec import ModelSpec
from hockey_tf.report import drawn_labels, plots
from hockey_tf.timeline import csv_format, metrics, mistakes, scores, tables
from hockey_tf.timeline.events import Timeline, class_key, commonest_spellings
from hockey_tf.timeline.metrics import DEFAULT_TOLERANCE_S, Comparison
from hockey_tf.training.run_folder import RunFolder
from hockey_tf.video.reader import MAX_DURATION_S, Video

_MISTAKES_KEPT = 50
_SPLIT_NOTES = {
    "train": "The model was trained on it, so these scores flatter it.",
    "val": "Thresholds were fitted on it.",
    "test": "Thresholds were not fitted on it.",
}


def evaluate(
    run: storage.PathLike,
    data: storage.PathLike | None = None,
    out: storage.PathLike | None = None,
    *,
    tolerance_s: float = DEFAULT_TOLERANCE_S,
    videos: int = 0,
) -> dict[str, Any]:
    """Writes `metrics.json`, `mistakes.csv` and `precision_recall.png`, and returns the metrics.

    Args:
        run: A finished run.
        data: Labelled videos or records. By default, the run's own test split, or else its validation split.
        out: Where to write. By default, the run.
        tolerance_s: How far apart a true and a predicted event may start, and still be one event.
        videos: For how many games to write a video with the labels drawn on it, those with mistakes first.
    """
    folder = RunFolder.finished(Path(run))
    if data is None:
        return evaluate_held_out(folder, out, tolerance_s, videos)
    return _evaluate_games(folder, *unseen_games.score(folder, Path(data)), out, tolerance_s, videos)


def evaluate_held_out(
    run: RunFolder, out: storage.PathLike | None = None, tolerance_s: float = DEFAULT_TOLERANCE_S, videos: int = 0
) -> dict[str, Any]:
    return _evaluate_games(run, *unseen_games.saved(run), out, tolerance_s, videos)


def evaluate_predictions(
    predictions: storage.PathLike,
    labels: storage.PathLike,
    out: storage.PathLike | None = None,
    *,
    tolerance_s: float = DEFAULT_TOLERANCE_S,
) -> dict[str, Any]:
    """Scores an `events.csv` or a `scores.npz` with no model. Files are written only if `out` is given."""
    predictions, labels = Path(predictions), Path(labels)
    truth, saved = csv_format.read_csv(labels), None
    if predictions.suffix.lower() == ".npz":
        saved, rules = scores.read_scores(predictions)
        predicted, classes = saved.to_timeline(rules), saved.classes
    else:
        predicted = csv_format.read_csv(predictions)
        spelling = {class_key(name): name for each in (predicted, truth) for name in commonest_spellings(each.labels)}
        classes = tuple(spelling[key] for key in sorted(spelling))
    if not truth.labels:
        raise InputError(f"{labels}: it holds no events to score against.")
    comparisons = []
    for game, own_truth, own_predicted in _paired_by_video(truth, predicted, labels, predictions):
        ends_s = (event.end_s for each in (own_truth, own_predicted) for event in each if event.ignored_class is None)
        end_s = saved.end_s if saved else max(ends_s, default=0.0)
        if end_s > MAX_DURATION_S:
            raise InputError(f"{labels} or {predictions}: an event ends at {end_s:g} s, past the limit of 24 hours.")
        comparisons.append(Comparison(game, 0.0, end_s, own_truth, own_predicted, saved))
    about = {"split": None, "thresholds_fitted_on_split": None, "source": f"{predictions} against {labels}."}
    return _report(comparisons, classes, about, tolerance_s, None if out is None else Path(out))


def _paired_by_video(
    truth: Timeline, predicted: Timeline, labels: Path, predictions: Path
) -> list[tuple[str, Timeline, Timeline]]:
    true_videos, predicted_videos = truth.by_video(), predicted.by_video()
    if len(true_videos) == 1 and len(predicted_videos) <= 1:
        return [(labels.name, truth, predicted)]
    if "" in true_videos or "" in predicted_videos:
        lacking = labels if "" in true_videos else predictions
        raise InputError(f'{lacking}: the files cover several videos, so each of its rows needs a "video".')
    if unlabelled := sorted(predicted_videos.keys() - true_videos.keys()):
        raise InputError(f'{labels}: it has no row for the video "{unlabelled[0]}", which {predictions} names.')
    return [(name, rows, predicted_videos.get(name, Timeline())) for name, rows in true_videos.items()]


def _evaluate_games(
    run: RunFolder,
    split: str,
    games: Sequence[ScoredGame],
    out: storage.PathLike | None,
    tolerance_s: float,
    videos: int,
) -> dict[str, Any]:
    spec, recipe = ModelSpec.from_json(storage.read_json(run.model_file)), run.description()["recipe"]
    by_game = {game.name: game.comparisons(spec.rules) for game in games}
    fitted = split == "val" and recipe["thresholds"] != "fixed"
    source = f"Split: {split} ({len(games)} video{'s' * (len(games) != 1)}). "
    source += _SPLIT_NOTES["test" if split == "val" and not fitted else split]
    if recipe["split"] == "windows":
        source += " Training used --split=windows, which leaks."
    if split in run.description()["init_trained_on"]:
        source += f" Its --init run was trained on some of this run's own {split} videos."
    thresholds = [rule.threshold for rule in spec.rules]
    window_f1 = held_out.window_f1(games, thresholds, spec.windowing).round(4).tolist()
    about = {"split": split, "thresholds_fitted_on_split": fitted, "source": source}
    about["window_f1"] = {name: f1 if f1 == f1 else None for name, f1 in zip(spec.classes, window_f1, strict=True)}
    folder = run.path if out is None else Path(out)
    result = _report([each for own in by_game.values() for each in own], spec.classes, about, tolerance_s, folder)
    worst_first = list(dict.fromkeys([*(mistake["game"] for mistake in result["mistakes"]), *by_game]))
    paths = {game.name: game.video for game in games}
    for name in worst_first[: max(videos, 0)]:
        target = folder / "videos" / ("_".join(PurePath(name).with_suffix("").parts) + ".drawn.mp4")
        drawn_labels.write(target, Video(paths[name]), by_game[name], spec.classes)
    return result


def _report(
    comparisons: Sequence[Comparison],
    classes: Sequence[str],
    about: dict[str, Any],
    tolerance_s: float,
    out: Path | None,
) -> dict[str, Any]:
    if not 0 <= tolerance_s <= MAX_DURATION_S:
        raise InputError(f"--tolerance_s={tolerance_s}: it must be a number of seconds from 0.")
    evaluation = metrics.evaluate(comparisons, classes, tolerance_s)
    found = mistakes.most_confident(comparisons, classes, _MISTAKES_KEPT)
    result = about | {"games": evaluation.games, "tolerance_s": tolerance_s, "mean": evaluation.mean}
    result |= {"classes": evaluation.by_class, "mistakes": [dataclasses.asdict(mistake) for mistake in found]}
    if out is not None:
        storage.write_json(out / "metrics.json", result)
        header = ("kind", "label", "video", "start", "end", "confidence")
        tables.write_table(out / "mistakes.csv", header, map(dataclasses.astuple, found))
        plots.write_precision_recall(
            out / "precision_recall.png", evaluation.curves, evaluation.by_class, about["source"]
        )
    return result
