"""Picks the games on which to evaluate a run, so that a score never hides footage that the model has seen."""

from pathlib import Path

from hockey_tf import progress
from hockey_tf.errors import InputError
from hockey_tf.events import games, held_out, manifest
from hockey_tf.events.held_out import ScoredGame
from hockey_tf.events.model_spec import ModelSpec
from hockey_tf.timeline.events import class_key
from hockey_tf.timeline.reading import Reading
from hockey_tf.training import dealing
from hockey_tf.training.dealing import SPLITS
from hockey_tf.training.run_folder import RunFolder


def saved(run: RunFolder) -> tuple[str, list[ScoredGame]]:
    """The run's own test split, or else its validation split."""
    split = "test" if held_out.is_saved(run.held_out, "test") else "val"
    return split, held_out.load(run.held_out, split)


def score(run: RunFolder, data: Path, reading: Reading) -> tuple[str, list[ScoredGame]]:
    """Scores the least seen of a folder's games. The split is named by what they were to this run."""
    description = run.description()
    source = manifest.Manifest.find(data) or games.read_data_folder(data, reading)
    fingerprint = source.data_fingerprint if isinstance(source, manifest.Manifest) else source.fingerprint
    if fingerprint == description["data_folder"]:
        return saved(run)
    _check_classes(data, source.classes, description["classes"])
    if isinstance(source, manifest.Manifest):
        own_split = max(source.splits, key=SPLITS.index)
        digests = {name: source.games[name]["digest"] for name in source.splits[own_split].games}
    else:
        own_split = max((game.split or "test" for game in source.games), key=SPLITS.index)
        digests = {game.name: game.digest for game in source.games if game.split in (None, own_split)}
    split, chosen = dealing.least_seen({name: [digest] for name, digest in digests.items()}, description["seen"])

    # TensorFlow takes seconds to import, and all that comes before does without it.
    from hockey_tf.events import scoring
    from hockey_tf.serving.predictors import LocalPredictor

    predictor = LocalPredictor.load(run.export)
    if isinstance(source, games.DataFolder):
        return split, scoring.score_videos(predictor, [game for game in source.games if game.name in chosen])
    if source.windowing != ModelSpec.from_json(predictor.description).windowing:
        raise InputError(
            f"{data}: these records were prepared for another recipe, size or crop. Name the videos instead."
        )
    return split, [game for game in scoring.score_records(predictor, source, own_split) if game.name in chosen]


def _check_classes(data: Path, labelled: tuple[str, ...], learnt: list[str]) -> None:
    unknown = [name for name in labelled if class_key(name) not in map(class_key, learnt)]
    if len(unknown) == len(labelled):
        raise InputError(f"{data}: it has none of the model's classes, which are {', '.join(learnt)}.")
    if unknown:
        progress.say(f"Not scored, since the model has no such class: {', '.join(unknown)}.")
