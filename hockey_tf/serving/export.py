"""Writes a SavedModel as TF Serving expects it."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from hockey_tf import storage
from hockey_tf.serving import versions


def export(
    base: Path, models: Iterable[keras.Model], signatures: Mapping[str, Any], description: Mapping[str, Any]
) -> Path:
    """Writes the next numbered version under `base`, and returns its folder.

    Args:
        base: The folder that the server watches.
        models: All whose weights the signatures use.
        signatures: `tf.function`s with input signatures, by name.
        description: The content of `model.json`.
    """
    description = {"format_version": versions.FORMAT_VERSION, **description}
    text = json.dumps(description)

    @tf.function(input_signature=[tf.TensorSpec([None], tf.string, "request")], autograph=False)
    def metadata(request: tf.Tensor) -> dict[str, tf.Tensor]:
        return {"json": tf.fill(tf.shape(request), text)}

    # `tf.saved_model.save(model)` would load in Python, and then fail in the server's graph session.
    archive = keras.export.ExportArchive()
    for model in models:
        archive.track(model)
    for name, function in {**signatures, "metadata": metadata}.items():
        archive.add_endpoint(name, function, function.input_signature)
    folder = base / str(max(versions.numbers(base), default=0) + 1)
    with storage.whole(folder) as staged:
        archive.write_out(str(staged), verbose=False)
        storage.write_json(staged / versions.DESCRIPTION_FILE, description)
    return folder
