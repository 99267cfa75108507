"""Runs exports as TF Serving loads them, with TensorFlow alone: `graph_session.py FOLDER...`.

Each folder has a `model` and a `<signature>.in.npz`, and gets a `<signature>.out.npz`.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf


class GraphSession:
    def __init__(self, model):
        self._session = tf.compat.v1.Session(graph=tf.Graph())
        with self._session.graph.as_default():
            loaded = tf.compat.v1.saved_model.loader.load(self._session, ["serve"], str(model))
        assert b"_XlaMustCompile" not in loaded.SerializeToString()
        self._signatures = loaded.signature_def

    def run(self, name, inputs):
        signature = self._signatures[name]
        feed = {tensor.name: inputs[key] for key, tensor in signature.inputs.items()}
        return self._session.run({key: tensor.name for key, tensor in signature.outputs.items()}, feed)


if __name__ == "__main__":
    for folder in map(Path, sys.argv[1:]):
        session = GraphSession(folder / "model")
        for path in sorted(folder.glob("*.in.npz")):
            name = path.name.split(".")[0]
            np.savez(folder / f"{name}.out.npz", **session.run(name, np.load(path)))
