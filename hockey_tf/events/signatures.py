"""The signatures of an exported events model, with preprocessing and thresholds inside."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from hockey_tf.events.model_spec import ModelSpec
from hockey_tf.events.windows import Windowing
from hockey_tf.models.event_network import EventNetwork
from hockey_tf.serving.export import Outputs, signature

_LUMA = (0.299, 0.587, 0.114)


def build(network: EventNetwork, spec: ModelSpec) -> dict[str, Any]:
    """`embed` and `classify` are the model's two halves, for clients that compute each step only once."""
    windowing = spec.windowing

    @signature(windows=([None, None, *windowing.shape], tf.uint8))
    def embed(windows: tf.Tensor) -> Outputs:
        return {"features": network.encoder(tf.cast(windows, tf.float32))}

    @signature(features=(network.encoder.output.shape, tf.float32), present=([None, None], tf.bool))
    def classify(features: tf.Tensor, present: tf.Tensor) -> Outputs:
        scores = tf.sigmoid(network.head({"features": features, "present": tf.cast(present, tf.float32)[..., None]}))
        return {"scores": scores, "active": scores >= [rule.threshold for rule in spec.rules]}

    def score(frames: tf.Tensor, to_grey: Callable[[tf.Tensor], tf.Tensor]) -> Outputs:
        features = embed(_windows(frames, to_grey, windowing))["features"]
        return classify(features, tf.ones(tf.shape(features)[:2], bool))

    @signature(frames=([None, None, None, None, 3], tf.uint8))
    def serving_default(frames: tf.Tensor) -> Outputs:
        return score(frames, lambda pictures: _small_grey(pictures, windowing))

    @signature(frames_bytes=([None, None], tf.string))
    def jpeg(frames_bytes: tf.Tensor) -> Outputs:
        def decode(encoded: tf.Tensor) -> tf.Tensor:
            return _small_grey(tf.io.decode_jpeg(encoded, channels=1)[None], windowing)[0]

        return score(frames_bytes, lambda encoded: tf.map_fn(decode, encoded, fn_output_signature=tf.uint8))

    return {"serving_default": serving_default, "jpeg": jpeg, "embed": embed, "classify": classify}


def warm_up_requests(network: EventNetwork, spec: ModelSpec) -> dict[str, dict[str, np.ndarray]]:
    windowing, steps, frames = spec.windowing, spec.classify_steps, spec.to_json()["window"]
    picture = np.zeros((windowing.height, windowing.width, 3), np.uint8)
    features = np.zeros((1, steps, network.encoder.output.shape[-1]), np.float32)
    return {
        "serving_default": {"frames": np.tile(picture, (1, frames, 1, 1, 1))},
        "jpeg": {"frames_bytes": np.full((1, frames), tf.io.encode_jpeg(picture).numpy(), object)},
        "embed": {"windows": np.zeros((1, spec.step_period, *windowing.shape), np.uint8)},
        "classify": {"features": features, "present": np.ones((1, steps), bool)},
    }


def _windows(frames: tf.Tensor, to_grey: Callable[[tf.Tensor], tf.Tensor], windowing: Windowing) -> tf.Tensor:
    """From (batch, time, ...) to uint8 (batch, steps, *windowing.shape). Too few frames repeat the last."""
    batch, time = tf.shape(frames)[0], tf.shape(frames)[1]
    grey = to_grey(tf.reshape(frames, tf.concat([[-1], tf.shape(frames)[2:]], axis=0)))
    grey = tf.reshape(grey, [batch, time, windowing.height, windowing.width])
    starts = tf.range(tf.maximum(windowing.steps_in(time), 1)) * windowing.stride_frames
    return tf.gather(grey, tf.minimum(starts[:, None] + tf.range(windowing.window_frames), time - 1), axis=1)


def _small_grey(pictures: tf.Tensor, windowing: Windowing) -> tf.Tensor:
    """The graph's twin of `video.pictures.small_grey`, for (n, height, width, 1 or 3) pictures."""
    left, top, across, down = windowing.crop
    if (across, down) != (1, 1):
        pictures = pictures[:, _span(top, down, tf.shape(pictures)[1]), _span(left, across, tf.shape(pictures)[2])]
    size, channels = [windowing.height, windowing.width], pictures.shape[-1]
    small = tf.cond(
        tf.reduce_all(tf.shape(pictures)[1:3] == size),
        lambda: tf.cast(pictures, tf.float32),
        lambda: tf.raw_ops.ResizeArea(images=pictures, size=size),
    )
    if channels == 3:
        # Sixteen pixels to a row make a matrix product that runs many times quicker than one of three columns.
        group = math.gcd(16, windowing.height * windowing.width)
        small = tf.reshape(small, [-1, 3 * group]) @ np.kron(np.eye(group), _LUMA).T.astype(np.float32)
    return tf.reshape(tf.cast(small + 0.5, tf.uint8), [-1, *size])


def _span(first_share: float, length_share: float, pixels: tf.Tensor) -> slice:
    shares = tf.constant([first_share, first_share + length_share], tf.float64)
    first, last = tf.unstack(tf.cast(tf.round(shares * tf.cast(pixels, tf.float64)), tf.int32))
    first = tf.minimum(first, pixels - 1)
    return slice(first, tf.maximum(last, first + 1))
