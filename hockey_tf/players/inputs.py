"""The tf.data inputs of the players task. Every random choice follows from the seed and the example's number."""

import dataclasses
import math
from collections.abc import Sequence

import tensorflow as tf

from hockey_tf import skeleton
from hockey_tf.models.pose_network import PoseNetwork
from hockey_tf.models.two_stream import FLOW_SHAPE
from hockey_tf.players import augmentation, features, observations, records, targets
from hockey_tf.players.augmentation import Move
from hockey_tf.players.recipes import PlayersRecipe
from hockey_tf.players.records import Record
from hockey_tf.training import streams

_SHUFFLED_RECORDS = 2000
_ACTION_STRENGTH = 0.5


@dataclasses.dataclass(frozen=True)
class _Files:
    paths: Sequence[str]
    sequences: int
    recipe: PlayersRecipe
    training: bool

    def _shuffled(self, seed: tf.Tensor) -> tf.data.Dataset:
        file_seed, record_seed = tf.unstack(tf.random.split(seed))
        files = streams.shuffled(tf.data.Dataset.from_tensor_slices(self.paths), len(self.paths), file_seed)
        return streams.shuffled(files.interleave(tf.data.TFRecordDataset, 16), _SHUFFLED_RECORDS, record_seed)

    def _move(self, seed: tf.Tensor, strength: float) -> Move:
        return Move.draw(seed, self.training and self.recipe.flip, strength * (self.training and self.recipe.augment))


@dataclasses.dataclass(frozen=True)
class Frames(_Files):
    """Single frames of records, as `image` with the targets of a pose network."""

    network: PoseNetwork

    @property
    def count(self) -> int:
        return self.sequences * skeleton.SEQUENCE_FRAMES

    @property
    def batches_an_epoch(self) -> int:
        return math.ceil(self.count / self.recipe.batch_size)

    def batches(self, first_step: int, context: tf.distribute.InputContext) -> tf.data.Dataset:
        order = streams.Order(self.recipe.seed, self.recipe.batch_size, self.batches_an_epoch)
        return order.batches(self._draws, self._example, first_step, context).map(self._with_targets).prefetch(2)

    def _draws(self, seed: tf.Tensor) -> tf.data.Dataset:
        def one_frame_of_each(frame: tf.Tensor) -> tf.data.Dataset:
            return self._shuffled(tf.random.fold_in(seed, frame)).map(lambda each: {"record": each, "frame": frame})

        return tf.data.Dataset.range(skeleton.SEQUENCE_FRAMES).flat_map(one_frame_of_each)

    def _example(self, drawn: Record, seed: tf.Tensor) -> Record:
        move_seed, light_seed = tf.unstack(tf.random.split(seed))
        record, move, pixels = records.parse(drawn["record"]), self._move(move_seed, 1.0), self.recipe.pose_pixels
        image = move.picture(tf.cast(records.decode(record["frames"][drawn["frame"]], pixels), tf.float32), pixels)
        if self.training and self.recipe.augment and self.recipe.relight:
            image = augmentation.relit(image, light_seed)
        return {"image": image, "joints": move.joints(record["joints"][drawn["frame"]])}

    def _with_targets(self, batch: Record) -> Record:
        wanted = targets.pose_targets(batch["joints"], self.network.cells, self.network.sigma_cells)
        return {"image": batch["image"], **wanted}


@dataclasses.dataclass(frozen=True)
class Actions(_Files):
    """Observations, as `features`, `flow` and `action`.

    Training takes the true joints, jittered, and the predicted ones where none is labelled. Validation takes the
    predicted ones throughout.
    """

    learnt_joints: Sequence[bool]

    @property
    def batches_an_epoch(self) -> int:
        return math.ceil(self.sequences / self.recipe.action_batch_size)

    def batches(self, first_step: int, context: tf.distribute.InputContext) -> tf.data.Dataset:
        order = streams.Order(self.recipe.seed, self.recipe.action_batch_size, self.batches_an_epoch)
        return order.batches(self._shuffled, self._example, first_step, context).map(self._with_features).prefetch(2)

    def each_once(self) -> tf.data.Dataset:
        examples = tf.data.TFRecordDataset(self.paths).map(lambda each: self._example(each, tf.zeros(2, tf.int64)))
        return examples.batch(64).map(self._with_features)

    def _example(self, serialised: tf.Tensor, seed: tf.Tensor) -> Record:
        with_flow = self.recipe.flow != "none"
        seen = observations.parse(serialised, FLOW_SHAPE if with_flow else (1, 1, 0))
        joints, flow = seen["predicted"][..., :2], seen["flow"]
        if self.training:
            move_seed, jitter_seed = tf.unstack(tf.random.split(seed))
            move = self._move(move_seed, _ACTION_STRENGTH)
            joints = move.joints(tf.where(tf.math.is_nan(seen["joints"]), joints, seen["joints"]))
            flow = move.flow(flow) if with_flow else flow
            joints = augmentation.jittered(joints, jitter_seed) if self.recipe.augment else joints
        return {"joints": joints, "action": seen["action"]} | ({"flow": flow} if with_flow else {})

    def _with_features(self, batch: Record) -> Record:
        return batch | {"features": features.for_recipe(batch["joints"], self.recipe, self.learnt_joints)}
