"""The whole product on simulated games. It needs no data and no download."""

import dataclasses
from pathlib import Path
from typing import Any

from hockey_tf import progress, storage
from hockey_tf.events.recipes import NO_BACKBONE
from hockey_tf.simulate import games_folder
from hockey_tf.timeline import csv_format, intervals
from hockey_tf.workflows import analyze, evaluate, train

_MARKER = ".demo"
_GAMES = {"train": 3, "val": 1, "test": 1}


@dataclasses.dataclass(frozen=True)
class Demo:
    """`guessing_f1` is the mean F1 of the best constant answer: every class, all the time."""

    report: Path
    metrics: dict[str, Any]
    guessing_f1: float


def demo(out: storage.PathLike, *, seed: int = 0, duration_s: float = 130.0, budget: int = 70_000) -> Demo:
    """Simulates five games, trains on three, and analyses one that the model has not seen.

    Args:
        out: A new or empty folder, or that of an earlier demo, which then goes on.
        seed: Decides the games and the training.
        duration_s: Of each game.
        budget: How many windows to train on.
    """
    folder = Path(out)
    if not (folder / _MARKER).exists():
        storage.require_empty(folder)
        storage.write_bytes(folder / _MARKER, b"")
    data = folder / "data"
    if not data.exists():
        progress.say("1/3 Simulating five games")
        names = [f"{split}/{split}_game_{number + 1}" for split, count in _GAMES.items() for number in range(count)]
        with storage.whole(data) as staged:
            games_folder.write_games(staged, names, duration_s, seed)
    progress.say("2/3 Training on three of them")
    train.train(data, folder / "run", seed=seed, backbone=NO_BACKBONE, budget=budget)
    progress.say("3/3 Analysing a game that the model has not seen")
    video = data / "test" / "test_game_1.mp4"
    (analysis,) = analyze.analyze(folder / "run", video, folder / "analysis")
    labels = csv_format.read_csv(video.with_suffix(".csv"))
    shares = [intervals.total(labels.spans(name)) / duration_s for name in set(labels.labels)]
    metrics = evaluate.evaluate_predictions(analysis.folder / analyze.SCORES_FILE, video.with_suffix(".csv"))
    metrics["source"] = "Split: test (1 simulated game). Thresholds were not fitted on it."
    return Demo(analysis.report, metrics, sum(2 * share / (1 + share) for share in shares) / len(shares))
