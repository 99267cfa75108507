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
