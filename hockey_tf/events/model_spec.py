"""`model.json`: all that a client needs to cut a game into requests and turn scores into events."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from hockey_tf.events.windows import Windowing
from hockey_tf.timeline import scores
from hockey_tf.timeline.scores import EventRule

STEPS_A_REQUEST = 40


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """A step's score depends on `steps_before` and `steps_after` others. Requests start every `step_period` steps."""

    recipe: str
    classes: tuple[str, ...]
    rules: tuple[EventRule, ...]
    windowing: Windowing
    steps_before: int
    steps_after: int
    step_period: int

    @property
    def classify_steps(self) -> int:
        """The length of every `classify` request. A server can only batch requests of one shape."""
        return self.steps_before + STEPS_A_REQUEST + self.steps_after

    @property
    def delay_s(self) -> float:
        """The longest wait, in a live stream, from an event's start to the last frame that its score needs."""
        frames = self.windowing.frames_for(self.steps_after + self.step_period + 1) - self.windowing.window_frames / 2
        return frames / self.windowing.fps

    def to_json(self) -> dict[str, Any]:
        windowing = self.windowing
        return {
            "task": "events",
            "recipe": self.recipe,
            "classes": self.classes,
            **scores.rules_to_columns(self.rules),
            **dataclasses.asdict(windowing),
            "window": windowing.frames_for(self.steps_before + self.step_period + self.steps_after),
            "first_offset_s": float(windowing.centres_s(1)[0]),
            "steps_before": self.steps_before,
            "steps_after": self.steps_after,
            "step_period": self.step_period,
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "ModelSpec":
        windowing = Windowing.from_json({field.name: fields[field.name] for field in dataclasses.fields(Windowing)})
        context = fields["steps_before"], fields["steps_after"], fields["step_period"]
        return cls(fields["recipe"], tuple(fields["classes"]), scores.rules_from_columns(fields), windowing, *context)
