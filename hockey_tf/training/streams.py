"""Turns a task's examples into batches whose order depends only on the seed, so that any step can be resumed."""

import dataclasses
from collections.abc import Callable
from typing import Any

import tensorflow as tf

_MOST_PASSES = 1000


@dataclasses.dataclass(frozen=True)
class Order:
    seed: int
    batch_size: int
    batches_an_epoch: int

    def batches(
        self,
        draw: Callable[[tf.Tensor], tf.data.Dataset],
        make_example: Callable[[Any, tf.Tensor], Any],
        first_step: int,
        context: tf.distribute.InputContext,
    ) -> tf.data.Dataset:
        """This worker's share of each batch, from `first_step` on and without end.

        Args:
            draw: From a seed to one shuffled pass over the data, not yet decoded.
            make_example: From one such element and a seed to a decoded, augmented example.
            first_step: The number of batches already trained on.
            context: Says which worker this is.
        """
        first_epoch, steps_done = divmod(first_step, self.batches_an_epoch)
        draw_seed, example_seed = tf.unstack(tf.random.split(tf.constant([self.seed, 0], tf.int64)))

        def epoch(number: tf.Tensor) -> tf.data.Dataset:
            # Sampled passes vary a little in length, so a short one is topped up from the next.
            seed = tf.random.fold_in(draw_seed, number)
            passes = tf.data.Dataset.range(_MOST_PASSES).flat_map(lambda n: draw(tf.random.fold_in(seed, n)))
            return passes.take(self.batches_an_epoch * self.batch_size)

        elements = tf.data.Dataset.counter(first_epoch).flat_map(epoch).skip(steps_done * self.batch_size)
        replica_batch = context.get_per_replica_batch_size(self.batch_size)
        workers, own_replicas = context.num_input_pipelines, context.num_replicas_in_sync // context.num_input_pipelines
        own = elements.enumerate(first_step * self.batch_size).filter(
            lambda number, _: number // (replica_batch * own_replicas) % workers == context.input_pipeline_id
        )
        examples = own.map(
            lambda number, element: make_example(element, tf.random.fold_in(example_seed, number)),
            num_parallel_calls=tf.data.AUTOTUNE,
        )
        return examples.batch(replica_batch, drop_remainder=True)


def shuffled(dataset: tf.data.Dataset, held: int, seed: tf.Tensor) -> tf.data.Dataset:
    """Shuffles within a buffer of `held` elements, by a stateless seed."""
    # `Dataset.shuffle` mixes in the global seed, and cannot take a tensor when that is 0.
    specs = tf.nest.flatten(dataset.element_spec)
    variant = tf.raw_ops.ShuffleDataset(
        input_dataset=tf.data.experimental.to_variant(dataset),
        buffer_size=held,
        seed=seed[0],
        seed2=seed[1],
        output_types=[spec.dtype for spec in specs],
        output_shapes=[spec.shape for spec in specs],
    )
    return tf.data.experimental.from_variant(variant, dataset.element_spec)
