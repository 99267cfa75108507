"""What `manifest.json` says of a folder of player records."""

import dataclasses
from typing import Any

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
class Manifest(record_folder.Manifest):
    task = "players"
    splits: dict[str, SplitSummary]

    @staticmethod
    def _typed(fields: dict[str, Any]) -> dict[str, Any]:
        return {"splits": {name: SplitSummary(**summary) for name, summary in fields["splits"].items()}}
