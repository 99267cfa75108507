"""What `manifest.json` says of a folder of event records."""

import dataclasses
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
        counts = ("records", "record_bytes", "windows", "pixels", "pixel_sum", "pixel_square_sum")
        for name in ("shards", "games", *counts):
            setattr(self, name, getattr(self, name) + getattr(other, name))
        for name in self.positives:
            self.positives[name] += other.positives[name]
            self.negatives[name] += other.negatives[name]
        self.longest_record_steps = max(self.longest_record_steps, other.longest_record_steps)

    def pixel_mean_and_deviation(self) -> tuple[float, float]:
        mean = self.pixel_sum / self.pixels
        return mean, max(self.pixel_square_sum / self.pixels - mean**2, 1.0) ** 0.5


@dataclasses.dataclass(frozen=True)
class Manifest(record_folder.Manifest):
    """`games` gives each game's `path`, `digest` and `labels` by its name. `left_out` says why any is missing."""

    task = "events"
    splits: dict[str, SplitSummary]
    recipe: str
    windowing: Windowing
    record_steps: int
    split: str
    games: dict[str, dict[str, Any]]
    left_out: list[str]

    @staticmethod
    def _typed(fields: dict[str, Any]) -> dict[str, Any]:
        splits = {name: SplitSummary(**summary) for name, summary in fields["splits"].items()}
        return {"splits": splits, "windowing": Windowing.from_json(fields["windowing"])}
