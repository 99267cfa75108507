"""Optimizers and their schedule."""

import math
from typing import Any

import keras
from keras import ops

_NEWTON_SCHULZ = (3.4445, -4.775, 2.0315)


def build(name: str, learning_rate: float, weight_decay: float, steps: int) -> keras.optimizers.Optimizer:
    """Adam and Muon warm up, and then follow a cosine down to 0. The two kinds of SGD are those of Cai et al."""
    if name == "steady-sgd":
        return keras.optimizers.SGD(learning_rate, momentum=0.9)
    if name == "sgd":
        rates = keras.optimizers.schedules.PiecewiseConstantDecay([steps * 2 // 3], [learning_rate, learning_rate / 10])
        return keras.optimizers.SGD(rates, momentum=0.9)
    warm_up = max(1, steps // 20)
    schedule = keras.optimizers.schedules.CosineDecay(
        learning_rate / warm_up, max(1, steps - warm_up), warmup_target=learning_rate, warmup_steps=warm_up
    )
    optimizer = {"adam": keras.optimizers.Adam, "muon": Muon}[name](schedule, weight_decay=weight_decay or None)
    optimizer.exclude_from_weight_decay(var_names=["bias", "gamma", "beta"])
    return optimizer


class Muon(keras.optimizers.Adam):
    """Gives each hidden kernel its orthogonalised momentum, at the size of an Adam update. The rest get Adam.

    Keras's own Muon leaves convolution kernels to Adam, and they are nearly all that we train.
    """

    def update_step(self, gradient: Any, variable: Any, learning_rate: Any) -> None:
        index = self._get_variable_index(variable)
        if len(variable.shape) < 2 or "logits" in self._trainable_variables[index].path:
            super().update_step(gradient, variable, learning_rate)
            return
        momentum = self._momentums[index]
        self.assign(momentum, self.beta_1 * momentum + gradient)
        shape = math.prod(variable.shape[:-1]), variable.shape[-1]
        direction = orthogonalised(ops.reshape(gradient + self.beta_1 * momentum, shape))
        size = ops.cast(learning_rate, variable.dtype) * 0.2 * math.sqrt(max(shape))
        self.assign_sub(variable, size * ops.reshape(direction, variable.shape))


def orthogonalised(matrix: Any) -> Any:
    """The matrix with its singular values brought near 1, by five Newton-Schulz steps."""
    if matrix.shape[0] > matrix.shape[1]:
        return ops.transpose(orthogonalised(ops.transpose(matrix)))
    a, b, c = _NEWTON_SCHULZ
    matrix = matrix / (ops.sqrt(ops.sum(ops.square(matrix))) + 1e-9)
    for _ in range(5):
        gram = ops.matmul(matrix, ops.transpose(matrix))
        matrix = a * matrix + ops.matmul(b * gram + c * ops.matmul(gram, gram), matrix)
    return matrix
