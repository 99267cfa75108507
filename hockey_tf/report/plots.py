"""Plots, as PNG files."""

import io
import math
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure

from hockey_tf import storage

_COLUMNS = 4


def write_precision_recall(
    path: Path, curves: Mapping[str, tuple[np.ndarray, np.ndarray]], by_class: Mapping[str, Any], title: str
) -> None:
    """A panel a class, with a dot where its events stand."""
    columns = max(1, min(_COLUMNS, len(curves)))
    rows = max(1, math.ceil(len(curves) / columns))
    figure = Figure(figsize=(max(7, 3 * columns), 2.8 * rows + 0.6), layout="constrained")
    figure.suptitle(title, parse_math=False, fontsize=10)
    for number, (name, (precision, recall)) in enumerate(curves.items(), start=1):
        axes, figures = figure.add_subplot(rows, columns, number), by_class[name]
        axes.step(np.r_[0, recall], np.r_[precision[0], precision], where="pre")
        axes.plot(figures["recall"], figures["precision"], "o", color="tab:red")
        summary = f"F1 {figures['f1']:.2f} at the dot, AP {figures['average_precision']:.2f}"
        axes.set_title(f"{name}\n{summary}", fontsize=10, parse_math=False)
        axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02), xlabel="Recall", ylabel="Precision")
        axes.grid(alpha=0.3)
    _save(path, figure)


def _save(path: Path, figure: Figure) -> None:
    content = io.BytesIO()
    figure.savefig(content, format="png", dpi=100)
    storage.write_bytes(path, content.getvalue())
