"""The weights with which training starts: a backbone's, imported ones, or those of an earlier run."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import keras
import numpy as np

from hockey_tf import skeleton, storage
from hockey_tf.errors import InputError
from hockey_tf.models import liteflownet, openpose, resnet
from hockey_tf.players.recipes import PlayersRecipe
from hockey_tf.training import backbones, weights
from hockey_tf.training.run_folder import RunFolder

SHAPE_OF_NETWORK = ("pose", "size", "channels", "backbone")


@dataclasses.dataclass(frozen=True)
class StartingPoint:
    """Weights by the file that they came from. The classifier always starts afresh, since it trains in moments."""

    sources: Mapping[Path, Mapping[str, np.ndarray]]
    learnt_joints: tuple[bool, ...]

    @classmethod
    def find(cls, recipe: PlayersRecipe, earlier: RunFolder | None, imported: Sequence[Path]) -> "StartingPoint":
        sources: dict[Path, Any] = {path: storage.read_arrays(path) for path in imported}
        learnt = (False,) * len(skeleton.JOINTS)
        if earlier:
            earlier.check_can_start(recipe, SHAPE_OF_NETWORK)
            sources[earlier.weights] = storage.read_arrays(earlier.weights)
            learnt = tuple(earlier.description()["learnt_joints"])
        elif not recipe.train_pose:
            raise InputError("--notrain_pose: it needs --init=RUN, whose pose network it keeps.")
        published = {"openpose": openpose.PREFIX, "liteflownet": liteflownet.PREFIX}
        needed = {name: prefix for name, prefix in published.items() if name in (recipe.pose, recipe.flow)}
        for network, prefix in needed.items():
            if not any(name.startswith(prefix) for arrays in sources.values() for name in arrays):
                raise InputError(
                    f"The published {network} weights are missing. Convert your copy with `hockey-tf import-weights "
                    f"--network={network} IN {network}.npz` and add --init={network}.npz, or use --recipe=players."
                )
        for path in imported:
            if not any(name.startswith(tuple(needed.values())) for name in sources[path]):
                raise InputError(f"{path}: it has no weights for --pose={recipe.pose} or --flow={recipe.flow}.")
        if recipe.pose == "light" and not earlier:
            sources[Path(recipe.backbone)] = backbones.load_trunk(recipe.backbone, "ResNet-18", resnet.folded_weights)
        return cls(sources, learnt)

    def apply(self, models: Sequence[keras.Model]) -> None:
        """A source that has one weight of a network must have them all. Later sources win."""
        variables = weights.by_name(models)
        for path, arrays in self.sources.items():
            networks = {name.partition("_")[0] for name in arrays}
            weights.assign(
                {name: v for name, v in variables.items() if name.partition("_")[0] in networks}, arrays, path
            )
