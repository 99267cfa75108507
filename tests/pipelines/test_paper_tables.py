import json
import subprocess
import sys
from pathlib import Path

import numpy as np

SCRIPT = Path(__file__).parents[2] / "pipelines" / "paper_tables.py"


def test_the_tables_come_from_five_runs_that_are_not_repeated(data, tmp_path):
    command = [sys.executable, SCRIPT, f"--data={data}", f"--out={tmp_path}", "--epochs=1"]
    first, again = (subprocess.run(command, capture_output=True, text=True, check=True) for _ in range(2))
    assert first.stdout == again.stdout == (tmp_path / "tables.md").read_text()
    assert again.stderr.count("is already trained") == 5
    rows = [line.strip("| ").split(" | ") for line in first.stdout.splitlines() if line.startswith("| Top")]
    assert [len(row) for row in rows] == [3, 5] and all(0 <= float(cell) <= 1 for row in rows for cell in row[1:])
    for run, ablated in [("single", (True, True, "softened")), ("none_of_the_three", (False, False, "fixed"))]:
        recipe = json.loads((tmp_path / run / "run.json").read_text())["recipe"]
        assert (recipe["class_weights"], recipe["normalise"], recipe["thresholds"]) == ablated
    plain, single = (np.load(tmp_path / run / "weights.npz")["pixels/mean"] for run in ("no_normalisation", "single"))
    assert plain == 0 and 100 < single < 150
