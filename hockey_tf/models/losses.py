"""Losses, each giving one float32 value an example."""

from typing import Any

from keras import ops


def weighted_binary_crossentropy(logits: Any, targets: Any, known: Any, positive_weights: Any) -> Any:
    """Binary cross-entropy with each class's positive term weighted, and unknown labels left out.

    Args:
        logits: (..., batch, steps, classes).
        targets: (batch, steps, classes), from 0 to 1.
        known: The same shape, 0 where nobody has labelled.
        positive_weights: (classes,).
    """
    losses = positive_weights * targets * ops.softplus(-logits) + (1 - targets) * ops.softplus(logits)
    return ops.mean(losses * known, axis=(-2, -1))


def squared_error(maps: Any, targets: Any, known: Any) -> Any:
    """The mean over (batch, height, width, channels) maps, with 0 for the channels that are not `known`."""
    return ops.mean(ops.mean(ops.square(maps - targets), axis=(1, 2)) * known, axis=-1)


def spatial_log_softmax(logits: Any) -> Any:
    """From (batch, height, width, channels) to log chances (batch, cells, channels) that sum to 1 over the cells."""
    return ops.log_softmax(ops.reshape(logits, (-1, logits.shape[1] * logits.shape[2], logits.shape[3])), axis=1)


def spatial_crossentropy(logits: Any, targets: Any, known: Any) -> Any:
    """Takes each channel as a choice among the cells. Its arguments are those of `squared_error`."""
    log_chances = spatial_log_softmax(logits)
    targets = ops.reshape(targets, (-1, *log_chances.shape[1:]))
    return ops.mean(-ops.sum(targets * log_chances, axis=1) / (ops.sum(targets, axis=1) + 1e-6) * known, axis=-1)
