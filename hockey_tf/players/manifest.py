"""What `manifest.json` says of a folder of player records."""

import dataclasses
from pathlib import Path

from hockey_tf.training import record_folder


@dataclasses.dataclass(frozen=True)
class SplitSummary:
    """`actions` counts sequences by class, and `joints` the frames in which each joint is labelled."""

    shards: list[str]
    actions: dict[str, int]
    joints: list[int]
    digests: list[str]

    @property
    def sequences(self) -> int:
        return sum(self.actions.values())


@dataclasses.dataclass(frozen=True)
class Manifest:
    folder: Path
    classes: tuple[str, ...]
    data_fingerprint: str
    fingerprint: str
    splits: dict[str, SplitSummary]

    def write(self) -> None:
        fields = dataclasses.asdict(self)
        del fields["folder"]
        record_folder.finish(self.folder, "players", fields)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        fields = record_folder.read_manifest(folder, "players")
        splits = {name: SplitSummary(**summary) for name, summary in fields["splits"].items()}
        return cls(folder, tuple(fields["classes"]), fields["data_fingerprint"], fields["fingerprint"], splits)

    def shard_paths(self, split: str) -> list[str]:
        return [str(self.folder / name) for name in self.splits[split].shards]
