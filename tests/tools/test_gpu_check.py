import subprocess
import sys
from pathlib import Path

TOOL = Path(__file__).parents[2] / "tools" / "gpu_check.py"


def test_a_model_learns_alike_in_float16():
    command = [sys.executable, TOOL, "--small", "--steps=4", "--models=light-actions", "--policy=mixed_float16"]
    line = subprocess.check_output(command, text=True).splitlines()[-1]
    assert line.startswith("light-actions") and line.endswith(": ok")
