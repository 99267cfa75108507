"""Finds exports on disk."""

from pathlib import Path

from hockey_tf import storage
from hockey_tf.errors import InputError

FORMAT_VERSION = 1
DESCRIPTION_FILE = "assets.extra/model.json"
BFLOAT16_FOLDER = "assets.extra/reduced_precision"


def numbers(base: Path) -> list[int]:
    return [int(entry.name) for entry in storage.visible(base) if entry.name.isascii() and entry.name.isdigit()]


def whole_numbers(base: Path) -> list[int]:
    return [number for number in numbers(base) if (base / str(number) / DESCRIPTION_FILE).exists()]


def newest(path: Path) -> Path:
    """The SavedModel at `path`, or the highest version under it."""
    if (path / DESCRIPTION_FILE).exists():
        return path
    if path.is_dir() and (found := whole_numbers(path)):
        return path / str(max(found))
    raise InputError(f"{path}: there is no model here. Name a finished run, or a folder that `export` wrote.")
