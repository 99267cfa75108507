"""A folder of records, of either task. `manifest.json` is written last, so it marks the folder as whole."""

import dataclasses
from pathlib import Path
from typing import Any, ClassVar, Self

from hockey_tf import storage
from hockey_tf.errors import InputError

FORMAT_VERSION = 1
_MANIFEST = "manifest.json"
_PLAN = ".plan"


@dataclasses.dataclass(frozen=True)
class Manifest:
    """What both tasks say of their records. `fingerprint` is of the records, and `data_fingerprint` of their source."""

    task: ClassVar[str]
    folder: Path
    classes: tuple[str, ...]
    data_fingerprint: str
    fingerprint: str
    splits: dict[str, Any]

    @classmethod
    def read(cls, folder: Path) -> Self:
        fields = storage.read_json(folder / _MANIFEST, FORMAT_VERSION)
        if (found := fields.pop("task")) != cls.task:
            raise InputError(f"{folder}: these records are of the {found} task, and not of {cls.task}.")
        del fields["format_version"]
        fields["classes"] = tuple(fields["classes"])
        return cls(folder, **fields | cls._typed(fields))

    @classmethod
    def find(cls, folder: Path) -> Self | None:
        return cls.read(folder) if holds_records(folder) else None

    def write(self) -> None:
        fields = {name: value for name, value in dataclasses.asdict(self).items() if name != "folder"}
        storage.write_json(self.folder / _MANIFEST, {"format_version": FORMAT_VERSION, "task": self.task, **fields})
        storage.remove(self.folder / _PLAN)

    def shard_paths(self, split: str) -> list[str]:
        return [str(self.folder / name) for name in self.splits[split].shards]

    @staticmethod
    def _typed(fields: dict[str, Any]) -> dict[str, Any]:
        """The fields that are more than plain JSON."""
        raise NotImplementedError


def holds_records(folder: Path) -> bool:
    """Whether `prepare` wrote this folder. A user's data folder may have a manifest of its own."""
    return (folder / _MANIFEST).exists() and b'"format_version"' in (folder / _MANIFEST).read_bytes()[:40]


def task_of(folder: Path) -> str:
    return storage.read_json(folder / _MANIFEST, FORMAT_VERSION)["task"]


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
