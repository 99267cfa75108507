"""Writes simulated, labelled footage."""

from pathlib import Path

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.simulate import games_folder
from hockey_tf.video.reader import MAX_DURATION_S


def simulate(
    out: storage.PathLike, task: str = "events", *, games: int = 10, duration_s: float = 180.0, seed: int = 0
) -> Path:
    """Writes a data folder that `train` takes, and returns its path."""
    if task != "events":
        raise InputError(f"--task={task}: it must be events.")
    if games < 1 or seed < 0 or not 1 <= duration_s <= MAX_DURATION_S:
        raise InputError("simulate: --games must be at least 1, --seed at least 0, and --duration_s from 1 s to a day.")
    storage.require_empty(folder := Path(out))
    games_folder.write_games(folder, [f"game_{number:02d}" for number in range(1, games + 1)], duration_s, seed)
    return folder
