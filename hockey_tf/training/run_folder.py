"""The folder that `train` writes. `run.json` says what is being trained, and an export marks it as finished."""

import dataclasses
import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

from hockey_tf import storage
from hockey_tf.errors import InputError
from hockey_tf.serving import versions
from hockey_tf.settings import Recipe

FORMAT_VERSION = 1
OwnRecipe = TypeVar("OwnRecipe", bound=Recipe)


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        self.description_file = path / "run.json"
        self.records = path / "records"
        self.cache = path / "cache"
        self.checkpoints = path / "checkpoints"
        self.logs = path / "logs"
        self.weights = path / "weights.npz"
        self.model_file = path / "model.json"
        self.held_out = path / "held_out"
        self.best_epochs = path / "best_epochs"
        self.export = path / "export"

    @classmethod
    def finished(cls, path: Path) -> "RunFolder":
        run = cls(path)
        if not run.is_started:
            raise InputError(f"{path}: this is not a run folder. Name the --run that `train` was given.")
        run.description()
        if not run.is_finished:
            raise InputError(f"{path}: its training has not finished. Run the same `train` command again.")
        return run

    @property
    def is_started(self) -> bool:
        return self.description_file.exists()

    @property
    def is_finished(self) -> bool:
        return bool(versions.whole_numbers(self.export))

    @property
    def task(self) -> str:
        return self.description()["task"]

    def description(self) -> dict[str, Any]:
        return storage.read_json(self.description_file, FORMAT_VERSION)

    def leak_note(self, split: str) -> str:
        """To follow a score, if it needs one."""
        leaks = split in self.description()["init_trained_on"] and split != "train"
        return f" Its --init run was trained on some of this run's own {split} data." * leaks

    def recipe(self, recipes: Mapping[str, OwnRecipe]) -> OwnRecipe:
        """The saved settings, over the one of a task's recipes that they name."""
        saved = self.description()["recipe"]
        return recipes[saved["name"]].override(saved)

    def settings(self, names: Sequence[str]) -> dict[str, Any]:
        return {name: self.description()["recipe"][name] for name in names}

    def check_can_start(self, recipe: Any, shared: Sequence[str]) -> None:
        """Refuses a recipe that differs from this run's in a setting which shapes the network."""
        for name, value in self.settings(shared).items():
            if getattr(recipe, name) != value:
                flag = "recipe" if name == "name" else name
                raise InputError(f"{self.path}: it has --{flag}={value}, and a run that starts from it must too.")

    def check_can_hold(self, recipe: Any, data_fingerprint: str, init: str | None) -> None:
        """Refuses a folder that holds anything but this same run."""
        if not self.is_started:
            if [entry for entry in storage.visible(self.path) if entry != self.records]:
                storage.require_empty(self.path)
            return
        saved = self.description()
        for name, value in json.loads(json.dumps(dataclasses.asdict(recipe))).items():
            if (before := saved["recipe"].get(name, value)) != value:
                flag = "recipe" if name == "name" else name
                raise InputError(f"{self.path}: this run has --{flag}={before}, not {value}. Name a new --run.")
        for key, value, what in (
            ("data", data_fingerprint, "other videos or labels"),
            ("init", init, "another --init"),
        ):
            if saved[key] != value:
                raise InputError(f"{self.path}: this run was started with {what}. Name a new --run.")

    def start(self, recipe: Any, data_fingerprint: str, init: str | None, details: Mapping[str, Any]) -> None:
        identity = {"recipe": dataclasses.asdict(recipe), "data": data_fingerprint, "init": init}
        if not self.is_started:
            storage.write_json(self.description_file, {"format_version": FORMAT_VERSION, **identity, **details})
