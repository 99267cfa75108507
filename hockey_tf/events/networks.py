"""Builds the network that a recipe names."""

from hockey_tf.events.recipes import EventsRecipe
from hockey_tf.models import paper_conv3d, two_rate
from hockey_tf.models.event_network import EventNetwork
from hockey_tf.settings import NO_BACKBONE


def build(recipe: EventsRecipe, classes: int) -> EventNetwork:
    shape = recipe.windowing().shape
    if recipe.network == "two-rate":
        return two_rate.build(shape, classes, with_scene=recipe.backbone != NO_BACKBONE)
    return {"paper": paper_conv3d.single_model, "ensemble": paper_conv3d.ensemble}[recipe.network](shape, classes)
