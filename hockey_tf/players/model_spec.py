"""`model.json` of a players model."""

import dataclasses
from collections.abc import Mapping
from typing import Any

from hockey_tf import skeleton
from hockey_tf.players import dis_flow


@dataclasses.dataclass(frozen=True)
class ModelSpec:
    """What a client needs to cut crops and to read the answers.

    Attributes:
        pixels: The side of the picture that the pose network sees.
        flow: "dis", which the client computes, "liteflownet", which is in the graph, or "none".
        learnt_joints: For each joint, whether the training data had it. The others have a confidence of 0.
        usual_confidence: The median over validation frames of the mean confidence of the learnt joints.
    """

    recipe: str
    classes: tuple[str, ...]
    pixels: int
    flow: str
    learnt_joints: tuple[bool, ...]
    usual_confidence: float = 1.0

    def to_json(self) -> dict[str, Any]:
        return {
            "task": "players",
            **dataclasses.asdict(self),
            "thresholds": [0.0] * len(self.classes),
            "fps": skeleton.SEQUENCE_FPS,
            "window": skeleton.SEQUENCE_FRAMES,
            "crop_margin": skeleton.CROP_MARGIN,
            "joints": skeleton.JOINTS,
            **({"dis": dis_flow.SETTINGS} if self.flow == "dis" else {}),
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "ModelSpec":
        values = (fields[field.name] for field in dataclasses.fields(cls))
        own: list[Any] = [tuple(value) if isinstance(value, list) else value for value in values]
        return cls(*own)
