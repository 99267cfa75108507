"""The weights with which training starts: a backbone's, or those of an earlier run."""

import dataclasses
from collections.abc import Mapping, Sequence
from pathlib import Path

import keras
import numpy as np

from hockey_tf import storage
from hockey_tf.events.recipes import EventsRecipe
from hockey_tf.models import mobilenet
from hockey_tf.timeline.events import class_key
from hockey_tf.training import backbones, weights
from hockey_tf.training.run_folder import RunFolder

SHAPE_OF_NETWORK = ("name", "width", "height", "backbone", "normalise")


@dataclasses.dataclass(frozen=True)
class StartingPoint:
    """`classes` are those of the earlier run, if the weights are from one."""

    source: Path
    arrays: Mapping[str, np.ndarray]
    classes: Sequence[str] = ()

    @classmethod
    def find(cls, recipe: EventsRecipe, earlier: RunFolder | None) -> "StartingPoint":
        if earlier is None:
            trunk = backbones.load_trunk(recipe.backbone, "MobileNetV3-Large", mobilenet.folded_weights)
            return cls(Path(recipe.backbone), trunk)
        earlier.check_can_start(recipe, SHAPE_OF_NETWORK)
        return cls(earlier.weights, storage.read_arrays(earlier.weights), earlier.description()["classes"])

    def apply(self, variables: Mapping[str, keras.Variable], classes: Sequence[str]) -> None:
        """A class that the earlier run had keeps its own outputs, or its own binary network. New ones start afresh."""
        old_index = {class_key(name): index for index, name in enumerate(self.classes)}
        kept = {new: old_index[class_key(name)] for new, name in enumerate(classes) if class_key(name) in old_index}
        arrays = {}
        for name, variable in variables.items():
            network, _, rest = name.partition("_")
            if network.startswith("binary"):
                if (new := int(network.removeprefix("binary"))) in kept:
                    arrays[name] = self.arrays[f"binary{kept[new]}_{rest}"]
            elif name in self.arrays and "logits/" in name:
                arrays[name] = np.array(variable.numpy())
                arrays[name][..., list(kept)] = self.arrays[name][..., list(kept.values())]
            elif name in self.arrays:
                arrays[name] = self.arrays[name]
        weights.assign({name: variables[name] for name in arrays}, arrays, self.source)
