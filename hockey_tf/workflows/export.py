"""Exports a run for serving."""

from pathlib import Path

from hockey_tf import storage
from hockey_tf.locations import locate
from hockey_tf.training.run_folder import RunFolder
from hockey_tf.workflows import tasks


def export(run: storage.PathLike, out: storage.PathLike) -> Path:
    """Writes the next numbered SavedModel under `out`, and returns its folder."""
    folder = RunFolder.finished(locate(run))
    return tasks.module(folder.task, "trained_model").TrainedModel(folder).export(locate(out))
