"""Turns a data folder into records."""

from pathlib import Path
from typing import Any

from hockey_tf import storage
from hockey_tf.events import games, preparation
from hockey_tf.events.manifest import Manifest
from hockey_tf.workflows import recipes


def prepare(data: storage.PathLike, out: storage.PathLike, recipe: str | None = None, **settings: Any) -> Manifest:
    """Writes sharded TFRecords and a manifest. Called again, it finishes what is missing.

    Args:
        data: A folder of labelled videos.
        out: A new or empty folder.
        recipe: The one that will train on them, by default `events`.
        **settings: Override the recipe's fields, such as `crop` and `seed`.
    """
    chosen = recipes.choose(recipe, settings)
    return preparation.prepare(games.read_data_folder(Path(data)), chosen, Path(out))
