"""Runs an export as TF Serving loads it: `graph_session.py MODEL FRAMES.npy SCORES.npy`."""

import sys

import numpy as np
import tensorflow as tf

with tf.compat.v1.Session(graph=tf.Graph()) as session:
    loaded = tf.compat.v1.saved_model.loader.load(session, ["serve"], sys.argv[1])
    assert b"_XlaMustCompile" not in loaded.SerializeToString()
    signature = loaded.signature_def["serving_default"]
    feed = {signature.inputs["frames"].name: np.load(sys.argv[2])}
    np.save(sys.argv[3], session.run(signature.outputs["scores"].name, feed))
