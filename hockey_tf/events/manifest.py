"""What `manifest.json` says of a folder of event records."""

import dataclasses
from pathlib import Path
from typing import Any

from hockey_tf.events.windows import Windowing
from hockey_tf.training import record_folder


@dataclasses.dataclass
class SplitSummary:
    """A window is positive for a class that fills most of it, and counts for none that it partly ignores."""

    positives: dict[str, int]
    negatives: dict[str, int]
    shards: list[str] = dataclasses.field(default_factory=list)
    games: list[str] = dataclasses.field(default_factory=list)
    records: int = 0
    record_bytes: int = 0
    windows: int = 0
    longest_record_steps: int = 0
    pixels: int = 0
    pixel_sum: float = 0.0
    pixel_square_sum: float = 0.0

    @classmethod
    def empty(cls, classes: tuple[str, ...]) -> "SplitSummary":
        return cls(dict.fromkeys(classes, 0), dict.fromkeys(classes, 0))

    def add(self, other: "SplitSummary") -> None:
        for name in (
            "shards",
            "games",
            "records",
            "record_bytes",
            "windows",
            "pixels",
            "pixel_sum",
            "pixel_square_sum",
        ):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for name in self.positives:
            self.positives[name] += other.positives[name]
            self.negatives[name] += other.negatives[name]
        self.longest_record_steps = max(self.longest_record_steps, other.longest_record_steps)

    def pixel_mean_and_deviation(self) -> tuple[float, float]:
        mean = self.pixel_sum / self.pixels
        return mean, max(self.pixel_square_sum / self.pixels - mean**2, 1.0) ** 0.5


@dataclasses.dataclass(frozen=True)
class Manifest:
    """`games` gives each game's `path`, `digest` and `labels` by its name. `left_out` says why any is missing."""

    folder: Path
    recipe: str
    windowing: Windowing
    record_steps: int
    split: str
    classes: tuple[str, ...]
    data_fingerprint: str
    fingerprint: str
    splits: dict[str, SplitSummary]
    games: dict[str, dict[str, Any]]
    left_out: list[str]

    def write(self) -> None:
        fields = dataclasses.asdict(self)
        del fields["folder"]
        record_folder.finish(self.folder, "events", fields)

    @classmethod
    def read(cls, folder: Path) -> "Manifest":
        fields = record_folder.read_manifest(folder, "events")
        fields["windowing"] = Windowing.from_json(fields["windowing"])
        fields["classes"] = tuple(fields["classes"])
        fields["splits"] = {name: SplitSummary(**summary) for name, summary in fields["splits"].items()}
        return cls(folder, **fields)

    def shard_paths(self, split: str) -> list[str]:
        return [str(self.folder / name) for name in self.splits[split].shards]
