"""Writes a SavedModel as TF Serving expects it."""

import json
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from tensorflow_serving.apis import prediction_log_pb2

from hockey_tf import record_files, storage
from hockey_tf.serving import requests, versions

Outputs = dict[str, tf.Tensor]
_WARM_UP_FILE = "assets.extra/tf_serving_warmup_requests"


def signature(**inputs: tuple[Any, tf.DType]) -> Callable[[Callable[..., Outputs]], Any]:
    """Makes a function a signature, from the shape and type of each input."""
    specs = [tf.TensorSpec(shape, dtype, name) for name, (shape, dtype) in inputs.items()]
    return tf.function(input_signature=specs, autograph=False)


def export(
    base: Path,
    models: Iterable[keras.Model],
    signatures: Mapping[str, Any],
    description: Mapping[str, Any],
    warm_up: Mapping[str, Mapping[str, np.ndarray]],
) -> Path:
    """Writes the next numbered version under `base`, and returns its folder.

    Args:
        base: The folder that the server watches.
        models: All whose weights the signatures use.
        signatures: By name.
        description: The content of `model.json`.
        warm_up: Inputs by signature, which the server runs before it takes requests.
    """
    description = {"format_version": versions.FORMAT_VERSION, **description}
    text = json.dumps(description)

    @signature(request=([None], tf.string))
    def metadata(request: tf.Tensor) -> Outputs:
        return {"json": tf.fill(tf.shape(request), text)}

    # `tf.saved_model.save(model)` would load in Python, and then fail in the server's graph session.
    archive = keras.export.ExportArchive()
    for model in models:
        archive.track(model)
    for name, function in {**signatures, "metadata": metadata}.items():
        archive.add_endpoint(name, function, function.input_signature)
    folder = base / str(max(versions.numbers(base), default=0) + 1)
    with storage.whole(folder) as staged, record_files.write_faults_reported(folder):
        archive.write_out(str(staged), verbose=False)
        with record_files.writing(staged / _WARM_UP_FILE) as write:
            for name, inputs in warm_up.items():
                log = prediction_log_pb2.PredictLog(request=requests.predict_request("", name, inputs))
                write(prediction_log_pb2.PredictionLog(predict_log=log).SerializeToString())
        storage.write_json(staged / versions.DESCRIPTION_FILE, description)
    return folder
