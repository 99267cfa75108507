"""The shape that every events model has: an encoder for each step, and a head across steps."""

import dataclasses

import keras
from keras import layers, ops


@dataclasses.dataclass(frozen=True)
class EventNetwork:
    """Models that share their layers.

    Attributes:
        encoder: From windows (batch, steps, frames, height, width), 0 to 255, to (batch, steps, features).
        head: From `features` and `present` (batch, steps, 1) to float32 logits (batch, steps, classes).
        learners: Each is trained alone, and gives logits (verdicts, batch, steps, classes). Each verdict has
            its own loss.
        steps_before: How many earlier steps a step's score depends on.
        steps_after: How many later ones.
        step_period: The encoder's input must start on a multiple of this many steps.
        scene: The frozen part of the encoder, if any, which training takes from a cache as `scene`.
    """

    encoder: keras.Model
    head: keras.Model
    learners: tuple[keras.Model, ...]
    steps_before: int = 0
    steps_after: int = 0
    step_period: int = 1
    scene: keras.Model | None = None

    @property
    def models(self) -> tuple[keras.Model, keras.Model]:
        """Between them, these hold every weight."""
        return self.encoder, self.head


def head_inputs(features: int) -> dict[str, keras.KerasTensor]:
    return {
        "features": keras.Input((None, features), name="features"),
        "present": keras.Input((None, 1), name="present"),
    }


class Standardise(layers.Layer):
    """Subtracts a mean and divides by a deviation, both stored as weights and set from the training data."""

    def __init__(self, size: int = 1, **kwargs: object) -> None:
        super().__init__(**{"dtype": "float32", **kwargs})
        self.size = size
        self.mean = self.add_weight((size,), "zeros", trainable=False, name="mean")
        self.deviation = self.add_weight((size,), "ones", trainable=False, name="deviation")

    def call(self, values: keras.KerasTensor) -> keras.KerasTensor:
        return ops.multiply(ops.subtract(values, self.mean), ops.reciprocal(self.deviation))

    def get_config(self) -> dict[str, object]:
        return {**super().get_config(), "size": self.size}


class ByStep(layers.Layer):
    """From (batch x steps, features) back to the (batch, steps) of `windows`."""

    def __init__(self, **kwargs: object) -> None:
        super().__init__(**{"dtype": "float32", "autocast": False, **kwargs})

    def call(self, values: keras.KerasTensor, windows: keras.KerasTensor) -> keras.KerasTensor:
        return ops.reshape(values, (*ops.shape(windows)[:2], values.shape[-1]))
