"""Every recipe, by name."""

from collections.abc import Mapping
from typing import Any

from hockey_tf.errors import InputError
from hockey_tf.events import recipes as events_recipes

RECIPES = events_recipes.RECIPES
DEFAULT = "events"


def choose(name: str | None, settings: Mapping[str, Any]) -> events_recipes.EventsRecipe:
    if (name := name or DEFAULT) not in RECIPES:
        raise InputError(f"--recipe={name}: it must be one of {', '.join(RECIPES)}.")
    return RECIPES[name].override(settings)
