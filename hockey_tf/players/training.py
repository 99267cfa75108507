"""Gives the trainer the players task's two jobs: the pose network, and then the classifier."""

import functools
from collections.abc import Callable

import keras
import numpy as np
import tensorflow as tf

from hockey_tf import record_files
from hockey_tf.models import optimizers
from hockey_tf.models.pose_network import PoseNetwork
from hockey_tf.players import best_epochs, networks, observations, signatures
from hockey_tf.players.inputs import Actions, Frames
from hockey_tf.players.manifest import Manifest
from hockey_tf.players.model_spec import ModelSpec
from hockey_tf.players.recipes import PlayersRecipe
from hockey_tf.players.recogniser import Recogniser
from hockey_tf.players.starting_point import StartingPoint
from hockey_tf.serving.predictors import LocalPredictor
from hockey_tf.training import devices, trainer, weights
from hockey_tf.training.run_folder import RunFolder

_SIDES = {"train": True, "val": False}


def train(run: RunFolder, recipe: PlayersRecipe, manifest: Manifest, start: StartingPoint, spec: ModelSpec) -> None:
    """Leaves the trained weights in the run, with the classifier's best epoch among them."""
    coach = trainer.Trainer(run, recipe)
    with coach.scope():
        built = networks.build(recipe, len(manifest.classes))
    start.apply(built.observers)
    if recipe.train_pose:
        coach.fit(_pose_job(built.pose, recipe, manifest))
    recogniser = Recogniser(LocalPredictor(signatures.build(built, recipe, spec), spec.to_json()))
    with devices.chief_first(), record_files.damage_reported(run.cache):
        paths = {split: observations.fill(run.cache, manifest, split, recogniser) for split in _SIDES}
    examples = [
        Actions(paths[s], manifest.splits[s].sequences, recipe, t, spec.learnt_joints) for s, t in _SIDES.items()
    ]
    with record_files.damage_reported(run.cache):
        coach.fit(_action_job(run, built.classifier, *examples))
    if devices.is_chief():
        (best, _), *_ = best_epochs.ranked(run.best_epochs)
        weights.load(best_epochs.path(run.best_epochs, best), weights.by_name([built.classifier]))
        weights.save(run.weights, weights.by_name(built.models))


def _pose_job(network: PoseNetwork, recipe: PlayersRecipe, manifest: Manifest) -> trainer.Job:
    frames, validation = (
        Frames(manifest.shard_paths(split), manifest.splits[split].sequences, recipe, training, network)
        for split, training in _SIDES.items()
    )
    return trainer.Job(
        name="pose",
        model=network.learner,
        optimizer=functools.partial(optimizers.build, recipe.optimizer, recipe.learning_rate, recipe.weight_decay),
        loss=network.loss,
        batch_size=recipe.batch_size,
        examples=frames,
        epochs=recipe.epochs_for(frames.count),
        validation=validation,
    )


def _action_job(run: RunFolder, classifier: keras.Model, examples: Actions, validation: Actions) -> trainer.Job:
    recipe = examples.recipe
    # The paper lowers the pose network's learning rate, and not the classifier's.
    optimizer = "steady-sgd" if recipe.optimizer == "sgd" else recipe.optimizer
    return trainer.Job(
        name="action",
        model=classifier,
        optimizer=functools.partial(optimizers.build, optimizer, recipe.action_learning_rate, recipe.weight_decay),
        loss=lambda batch, logits: keras.ops.sparse_categorical_crossentropy(batch["action"], logits, from_logits=True),
        batch_size=recipe.action_batch_size,
        examples=examples,
        epochs=recipe.action_epochs_for(examples.sequences),
        validation=validation,
        after_epoch=_keeper_of_best(run, classifier, validation),
    )


def _keeper_of_best(run: RunFolder, classifier: keras.Model, validation: Actions) -> Callable[[int], None]:
    batches = validation.each_once()

    @tf.function(input_signature=[batches.element_spec], autograph=False)
    def right(batch: trainer.Batch) -> tf.Tensor:
        return tf.argmax(classifier({name: batch[name] for name in classifier.input}), axis=-1) == batch["action"]

    def keep(epoch: int) -> None:
        accuracy = float(np.concatenate([right(batch) for batch in batches]).mean())
        best_epochs.offer(run.best_epochs, classifier, epoch, accuracy)

    return keep
