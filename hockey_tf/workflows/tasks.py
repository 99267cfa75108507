"""Picks the task. Both have a `plan.Plan` and a `trained_model.TrainedModel`, with the same methods."""

import importlib
from pathlib import Path
from types import ModuleType

from hockey_tf.errors import InputError
from hockey_tf.events import recipes as events_recipes
from hockey_tf.players import recipes as players_recipes
from hockey_tf.settings import Recipe

TASKS = ("events", "players")
RECIPES: dict[str, Recipe] = {**events_recipes.RECIPES, **players_recipes.RECIPES}


def check(task: str) -> None:
    if task not in TASKS:
        raise InputError(f"--task={task}: it must be one of {', '.join(TASKS)}.")


def of_recipe(name: str) -> str:
    if name not in RECIPES:
        raise InputError(f"--recipe={name}: it must be one of {', '.join(RECIPES)}.")
    return "players" if name in players_recipes.RECIPES else "events"


def of_data(path: Path) -> str:
    from hockey_tf.players import data_folder
    from hockey_tf.training import record_folder

    if record_folder.holds_records(path):
        return record_folder.task_of(path)
    return "players" if data_folder.annotation_files(path) else "events"


def module(task: str, name: str) -> ModuleType:
    """Imported only now, since either task's modules take seconds."""
    return importlib.import_module(f"hockey_tf.{task}.{name}")
