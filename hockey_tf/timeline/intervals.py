"""Arithmetic on spans: float (n, 2) arrays of half-open intervals that are sorted and do not touch."""

import numpy as np
from numpy.typing import ArrayLike


def merge(pairs: ArrayLike, max_gap: float = 0.0) -> np.ndarray:
    """Makes spans of any (start, end) pairs, joining those that are at most `max_gap` apart."""
    spans = np.asarray(pairs, np.float64).reshape(-1, 2)
    spans = spans[spans[:, 1] > spans[:, 0]]
    if not len(spans):
        return spans
    spans = spans[np.argsort(spans[:, 0], kind="stable")]
    reach = np.maximum.accumulate(spans[:, 1])
    breaks = spans[1:, 0] - reach[:-1] > max_gap
    return np.stack([spans[np.r_[True, breaks], 0], reach[np.r_[breaks, True]]], axis=1)


def contains(spans: np.ndarray, times: np.ndarray) -> np.ndarray:
    return np.searchsorted(spans.ravel(), times, side="right") % 2 == 1


def intersect(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    edges = np.union1d(first, second)
    pieces = np.stack([edges[:-1], edges[1:]], axis=1)
    return merge(pieces[contains(first, pieces[:, 0]) & contains(second, pieces[:, 0])])


def subtract(spans: np.ndarray, removed: np.ndarray) -> np.ndarray:
    return intersect(spans, np.r_[-np.inf, removed.ravel(), np.inf].reshape(-1, 2))


def total(spans: np.ndarray) -> float:
    return float(np.sum(spans[:, 1] - spans[:, 0]))


def overlaps(pairs: np.ndarray, spans: np.ndarray) -> np.ndarray:
    """How much of each (start, end) pair lies within `spans`."""
    if not len(spans):
        return np.zeros(len(pairs))
    lengths = spans[:, 1] - spans[:, 0]
    covered = np.stack([np.cumsum(lengths) - lengths, np.cumsum(lengths)], axis=1)
    before = np.interp(pairs, spans.ravel(), covered.ravel())
    return before[:, 1] - before[:, 0]


def runs(flags: np.ndarray) -> np.ndarray:
    """The first index of each run of true values, and the index after its last."""
    return np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2)
