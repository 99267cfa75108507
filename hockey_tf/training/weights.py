"""A model's weights as an .npz file, keyed by layer and variable name. Nothing is pickled."""

from collections.abc import Iterable, Mapping
from pathlib import Path

import keras
import numpy as np

from hockey_tf import storage
from hockey_tf.errors import InputError


def by_name(models: Iterable[keras.Model]) -> dict[str, keras.Variable]:
    variables: dict[str, keras.Variable] = {}
    for variable in (variable for model in models for variable in model.weights):
        if variables.setdefault(variable.path, variable) is not variable:
            raise ValueError(f"Two weights are named {variable.path}. Give each layer a name of its own.")
    return variables


def save(path: Path, variables: Mapping[str, keras.Variable]) -> None:
    storage.write_arrays(path, {name: variable.numpy() for name, variable in variables.items()})


def assign(variables: Mapping[str, keras.Variable], arrays: Mapping[str, np.ndarray], source: Path) -> None:
    for name, variable in variables.items():
        if name not in arrays or arrays[name].shape != tuple(variable.shape):
            raise InputError(f"{source}: its weights do not fit this network, at {name}.")
        variable.assign(arrays[name])


def load(path: Path, variables: Mapping[str, keras.Variable]) -> None:
    assign(variables, storage.read_arrays(path), path)
