"""A model's answers for sequences that it did not train on. A run keeps them, so evaluation needs no network."""

import dataclasses
from pathlib import Path

import numpy as np

from hockey_tf import storage


@dataclasses.dataclass(frozen=True)
class Answers:
    """Joints are in shares of their crops.

    Attributes:
        joints: (sequences, 3, 18, 2), NaN where unlabelled.
        predicted: (sequences, 3, 18, 3), with confidence.
        action: (sequences,), the index of the true class.
        scores: (sequences, classifiers, classes). The first classifier is the exported one.
    """

    joints: np.ndarray
    predicted: np.ndarray
    action: np.ndarray
    scores: np.ndarray

    def save(self, folder: Path, split: str) -> None:
        storage.write_arrays(folder / f"{split}.npz", dataclasses.asdict(self))

    @classmethod
    def load(cls, folder: Path, split: str) -> "Answers":
        return cls(**storage.read_arrays(folder / f"{split}.npz"))


def is_saved(folder: Path, split: str) -> bool:
    return (folder / f"{split}.npz").exists()
