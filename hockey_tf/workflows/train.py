"""From labelled videos to a calibrated, evaluated and exported model."""

from pathlib import Path
from typing import Any

from hockey_tf import progress, storage
from hockey_tf.errors import InputError
from hockey_tf.events import crops, games, manifest, preparation, splits, trained_model, training
from hockey_tf.events.manifest import Manifest
from hockey_tf.events.recipes import EventsRecipe
from hockey_tf.events.starting_point import StartingPoint, inherited_settings
from hockey_tf.training.run_folder import RunFolder
from hockey_tf.workflows import evaluate, recipes


def train(
    data: storage.PathLike,
    run: storage.PathLike,
    recipe: str | None = None,
    *,
    init: storage.PathLike | None = None,
    **settings: Any,
) -> dict[str, Any]:
    """Trains a model, and returns its metrics. Called again, it resumes, and never redoes a finished run.

    Args:
        data: A folder of labelled videos, or of records from `prepare`.
        run: A new or empty folder, or that of this same run.
        recipe: By default that of `init`, or of the records, or else `events`.
        init: A finished run to start from, for a new rink or new classes.
        **settings: Override the recipe's fields, such as `epochs`, `seed` and `crop`.
    """
    folder = RunFolder(Path(run))
    earlier = None if init is None else RunFolder.finished(Path(init))
    source = Manifest.read(Path(data)) if manifest.holds_records(Path(data)) else games.read_data_folder(Path(data))
    implied = inherited_settings(earlier) if earlier else {}
    if isinstance(source, Manifest):
        implied |= {"name": source.recipe, "split": source.split}
        implied |= {"width": source.windowing.width, "height": source.windowing.height}
    implied_name = implied.pop("name", None)
    chosen = recipes.choose(recipe or implied_name, implied | settings)
    fingerprint = source.fingerprint if isinstance(source, Manifest) else source.fingerprint()
    init_digest = storage.file_digest(earlier.weights) if earlier else None
    folder.check_can_hold(chosen, fingerprint, init_digest)
    if folder.is_finished:
        progress.say(f"{folder.path} is already trained.")
        return evaluate.evaluate(folder.path)

    start = StartingPoint.find(chosen, earlier)
    if isinstance(source, Manifest):
        records = _checked(source, chosen)
    else:
        seen = earlier.description()["seen"] if earlier else {}
        records = preparation.prepare(splits.keeping_sides(source, seen), chosen, folder.records)
    folder.start(chosen, fingerprint, init_digest, trained_model.describe(records, earlier))
    if not folder.weights.exists():
        training.train(folder, chosen, records, start)
    model = trained_model.TrainedModel(folder)
    model.calibrate(records)
    metrics = evaluate.evaluate_held_out(folder)
    model.export(folder.export)
    for spent in (folder.cache, folder.checkpoints):
        storage.remove(spent)
    return metrics


def _checked(records: Manifest, recipe: EventsRecipe) -> Manifest:
    videos = [Path(game["path"]) for game in records.games.values()]
    crop = crops.as_shares(recipe.crop, videos) if recipe.crop else records.windowing.crop
    if (recipe.windowing(crop), recipe.record_steps, recipe.split) != (
        records.windowing,
        records.record_steps,
        records.split,
    ):
        raise InputError(
            f"{records.folder}: these records are for {records.recipe}, with their own size, crop and split. "
            "Prepare new ones with the flags that `train` has."
        )
    return records
