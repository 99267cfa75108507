"""A folder of records, of either task. `manifest.json` is written last, so it marks the folder as whole."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

from hockey_tf import storage
from hockey_tf.errors import InputError

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_PLAN = ".plan"


def holds_records(folder: Path) -> bool:
    """Whether `prepare` wrote this folder. A user's data folder may have a manifest of its own."""
    return (folder / _MANIFEST).exists() and b'"format_version"' in (folder / _MANIFEST).read_bytes()[:40]


def task_of(folder: Path) -> str:
    return storage.read_json(folder / _MANIFEST, FORMAT_VERSION)["task"]


def read_manifest(folder: Path, task: str) -> dict[str, Any]:
    fields = storage.read_json(folder / _MANIFEST, FORMAT_VERSION)
    if (found := fields.pop("task")) != task:
        raise InputError(f"{folder}: these records are of the {found} task, and not of {task}.")
    del fields["format_version"]
    return fields


def is_finished(folder: Path, fingerprint: str) -> bool:
    if holds_records(folder) and storage.read_json(folder / _MANIFEST, FORMAT_VERSION)["fingerprint"] != fingerprint:
        raise InputError(f"{folder}: it holds records of other data or settings. Name a new folder.")
    return holds_records(folder)


def claim(folder: Path, fingerprint: str) -> None:
    """Makes sure that whatever the folder holds belongs to this same work."""
    marker = folder / _PLAN / fingerprint
    if marker.exists():
        return
    if (folder / _PLAN).exists():
        for entry in storage.visible(folder):
            if entry.name.endswith(".tfrecord"):
                storage.remove(entry)
        storage.remove(folder / _PLAN)
    storage.require_empty(folder)
    storage.write_bytes(marker, b"")


def receipt(folder: Path, number: int) -> Path:
    """Where a unit of work notes that it is done."""
    return folder / _PLAN / f"{number}.json"


def finish(folder: Path, task: str, fields: Mapping[str, Any]) -> None:
    storage.write_json(folder / _MANIFEST, {"format_version": FORMAT_VERSION, "task": task, **fields})
    storage.remove(folder / _PLAN)
