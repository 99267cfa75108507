"""Keeps the classifier's three best epochs by validation accuracy (Cai et al., section 3.5)."""

from pathlib import Path

import keras

from hockey_tf import storage
from hockey_tf.training import weights

_KEPT = 3
_INDEX = "epochs.json"


def offer(folder: Path, classifier: keras.Model, epoch: int, accuracy: float) -> None:
    """Of two epochs that score alike, the later is better. Offering an epoch twice changes nothing."""
    found = dict(ranked(folder)) | {epoch: accuracy}
    best = sorted(found.items(), key=lambda pair: pair[::-1], reverse=True)[:_KEPT]
    if epoch in dict(best):
        weights.save(path(folder, epoch), weights.by_name([classifier]))
        storage.write_json(folder / _INDEX, {"epochs": best})
        for dropped in found.keys() - dict(best).keys():
            storage.remove(path(folder, dropped))


def ranked(folder: Path) -> list[tuple[int, float]]:
    """Each kept epoch with its validation accuracy, the best first."""
    return list(map(tuple, storage.read_json(folder / _INDEX)["epochs"])) if (folder / _INDEX).exists() else []


def path(folder: Path, epoch: int) -> Path:
    return folder / f"{epoch}.npz"
