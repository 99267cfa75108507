"""One random flip, scale and rotation, applied alike to pictures, joints and flow. Joints are in shares of a crop."""

import dataclasses
import math
from typing import Any

import tensorflow as tf

from hockey_tf import skeleton

_LOG_GAIN, _BRIGHTNESS, _COLOUR_MIX, _LARGEST_PATCH = 0.35, 30.0, 0.25, 0.3
_JITTER, _STRAY_SHARE, _STRAY_DISTANCE = 0.012, 0.04, 0.1


@dataclasses.dataclass(frozen=True)
class Move:
    """A point p goes to `matrix (p - centre) + centre + shift`."""

    matrix: tf.Tensor
    shift: tf.Tensor
    flipped: tf.Tensor

    @classmethod
    def of(cls, flipped: Any = False, scale: Any = 1.0, degrees: Any = 0.0, shift: Any = (0.0, 0.0)) -> "Move":
        cos, sin = tf.cos(degrees * math.pi / 180), tf.sin(degrees * math.pi / 180)
        side = 1 - 2 * tf.cast(flipped, tf.float32)
        return cls(scale * tf.stack([[side * cos, -sin], [side * sin, cos]]), tf.stack(shift), tf.cast(flipped, bool))

    @classmethod
    def draw(cls, seed: tf.Tensor, flip: bool, strength: float) -> "Move":
        """At a strength of 1, up to 25 degrees, a third in scale, and 8% of the crop each way."""
        mirror, *draws = tf.unstack(tf.random.stateless_uniform([5], seed, -1, 1))
        zoom, turn, across, down = (strength * each for each in draws)
        return cls.of(mirror < (0 if flip else -1), tf.exp(0.28 * zoom), 25 * turn, (0.08 * across, 0.08 * down))

    def joints(self, joints: tf.Tensor) -> tf.Tensor:
        """(..., 18, 2). A flip also swaps left and right."""
        moved = self._turned(joints - 0.5) + 0.5 + self.shift
        return tf.where(self.flipped, tf.gather(moved, skeleton.MIRRORED, axis=-2), moved)

    def picture(self, picture: tf.Tensor, pixels: int, fill: str = "CONSTANT") -> tf.Tensor:
        """From any square (side, side, channels) to (pixels, pixels, channels)."""
        side, back = picture.shape[0], tf.linalg.inv(self.matrix)
        corner = side * (tf.linalg.matvec(back, 0.5 / pixels - 0.5 - self.shift) + 0.5) - 0.5
        transform = tf.concat([tf.reshape(tf.concat([back * side / pixels, corner[:, None]], 1), [6]), [0, 0]], 0)
        return tf.raw_ops.ImageProjectiveTransformV3(
            images=picture[None],
            transforms=transform[None],
            output_shape=[pixels, pixels],
            fill_value=0.0,
            interpolation="BILINEAR",
            fill_mode=fill,
        )[0]

    def flow(self, flow: tf.Tensor) -> tf.Tensor:
        """(side, side, 4). The vectors turn, grow and flip with the picture."""
        moved = self.picture(flow, flow.shape[0], fill="NEAREST")
        return tf.reshape(self._turned(tf.reshape(moved, [-1, 2])), flow.shape)

    def _turned(self, vectors: tf.Tensor) -> tf.Tensor:
        return tf.tensordot(vectors, tf.transpose(self.matrix), 1)


def relit(picture: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Shuffles the colours, so that no jersey is learnt, changes the light, and hides a patch."""
    order_seed, mix_seed, seed = tf.unstack(tf.random.split(seed, 3))
    gain, light, grey, *patch = tf.unstack(tf.random.stateless_uniform([7], seed))
    mix = tf.one_hot(tf.argsort(tf.random.stateless_uniform([3], order_seed)), 3)
    mix += tf.random.stateless_uniform([3, 3], mix_seed, -_COLOUR_MIX, _COLOUR_MIX)
    mix += (1 - tf.reduce_sum(mix, axis=0)) / 3  # Ice stays white.
    gain = tf.exp((2 * gain - 1) * _LOG_GAIN)
    offset = 128 * (1 - gain) + (2 * light - 1) * _BRIGHTNESS
    picture = tf.clip_by_value(tf.tensordot(tf.cast(picture, tf.float32), gain * mix, 1) + offset, 0, 255)
    shares = tf.linspace(0.0, 1.0, picture.shape[0])
    rows, columns = (tf.abs(shares - patch[axis]) < patch[axis + 2] * _LARGEST_PATCH / 2 for axis in (0, 1))
    return tf.where(rows[:, None, None] & columns[:, None], 255 * grey, picture)


def jittered(joints: tf.Tensor, seed: tf.Tensor) -> tf.Tensor:
    """Moves every joint a little and a few of them far, as a pose network's errors do."""
    noise_seed, stray_seed = tf.unstack(tf.random.split(seed))
    strays = tf.random.stateless_uniform([*joints.shape[:-1], 1], stray_seed) < _STRAY_SHARE
    return joints + tf.random.stateless_normal(joints.shape, noise_seed) * tf.where(strays, _STRAY_DISTANCE, _JITTER)
