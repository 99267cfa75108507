"""PCKh a joint, and precision and recall an action (Cai et al., section 4)."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from hockey_tf import skeleton
from hockey_tf.players.held_out import Answers
from hockey_tf.timeline.metrics import json_number, precision_recall_f1

_HEAD = (skeleton.HEAD_TOP, skeleton.UPPER_NECK)
_BODY = [joint for joint in range(len(skeleton.JOINTS)) if joint not in (*_HEAD, *skeleton.STICK)]


def evaluate(answers: Answers, classes: Sequence[str]) -> dict[str, Any]:
    """Ready for JSON, with None where a figure is undefined. `best_epochs` has each classifier's own figures."""
    by_head = joint_hits(answers.joints, answers.predicted, _HEAD, 0.5)
    by_torso = joint_hits(answers.joints, answers.predicted, (skeleton.PELVIS, skeleton.THORAX), 0.25)
    by_joint = {
        name: {"pckh": _share(by_head[:, joint]), "pck": _share(by_torso[:, joint]), "support": int(labelled)}
        for joint, (name, labelled) in enumerate(
            zip(skeleton.JOINTS, np.isfinite(answers.joints[..., 0]).sum(axis=(0, 1)), strict=True)
        )
    }
    actions = [action_metrics(answers.action, each.argmax(axis=-1), classes) for each in answers.scores.swapaxes(0, 1)]
    return {
        "sequences": len(answers.action),
        **actions[0],
        "pckh": _share(by_head.sum(axis=1)),
        "stick_pckh": _share(by_head[:, list(skeleton.STICK)].sum(axis=1)),
        "pck": _share(by_torso[:, _BODY].sum(axis=1)),
        "joints": by_joint,
        "best_epochs": actions,
    }


def joint_hits(true: np.ndarray, predicted: np.ndarray, segment: tuple[int, int], share: float) -> np.ndarray:
    """(2, joints): how many lie within a share of a true segment's length, and how many count.

    An unlabelled joint does not count, nor does a frame whose segment is unlabelled or has no length.
    """
    reach = share * np.linalg.norm(true[..., segment[0], :] - true[..., segment[1], :], axis=-1)[..., None]
    errors = np.linalg.norm(true - predicted[..., :2], axis=-1)
    counted = np.isfinite(errors) & (reach > 0)
    return np.stack([counted & (errors <= reach), counted]).reshape(2, -1, true.shape[-2]).sum(axis=1)


def action_metrics(true: np.ndarray, predicted: np.ndarray, classes: Sequence[str]) -> dict[str, Any]:
    """`confusion` has a row for each true class."""
    confusion = np.bincount(true * len(classes) + predicted, minlength=len(classes) ** 2).reshape(len(classes), -1)
    figures = precision_recall_f1(np.stack([confusion.diagonal(), confusion.sum(axis=0), confusion.sum(axis=1)], 1))
    by_class = {
        name: {key: json_number(values[k]) for key, values in figures.items()} | {"support": int(confusion[k].sum())}
        for k, name in enumerate(classes)
    }
    return {"accuracy": json_number(np.mean(true == predicted)), "classes": by_class, "confusion": confusion.tolist()}


def _share(counts: np.ndarray) -> float | None:
    return json_number(counts[0] / counts[1]) if counts[1] else None
