"""Exports a run for serving."""

from pathlib import Path

from hockey_tf import storage
from hockey_tf.events.trained_model import TrainedModel
from hockey_tf.training.run_folder import RunFolder


def export(run: storage.PathLike, out: storage.PathLike) -> Path:
    """Writes the next numbered SavedModel under `out`, and returns its folder."""
    return TrainedModel(RunFolder.finished(Path(run))).export(Path(out))
