"""The one training loop. It goes through `strategy.run`, since `model.fit` fails on several workers."""

import contextlib
import dataclasses
import math
from collections.abc import Callable, Iterator, Mapping
from typing import Any

import keras
import tensorflow as tf

from hockey_tf import progress
from hockey_tf.errors import InputError
from hockey_tf.models.policies import policy_scope
from hockey_tf.settings import Recipe
from hockey_tf.training import precision, weights
from hockey_tf.training.run_folder import RunFolder

_CHECKPOINT_EVERY_STEPS = 500
_LOG_EVERY_STEPS = 10
Batch = Mapping[str, tf.Tensor]
Batches = Callable[[int, tf.distribute.InputContext], tf.data.Dataset]


@dataclasses.dataclass(frozen=True)
class Job:
    """One network to train.

    Attributes:
        name: Of its checkpoint and logs.
        model: Takes a dictionary, which is picked from each batch by key.
        optimizer: Makes one for a total number of steps.
        loss: From a batch and the model's output to a float32 loss for each example.
        batches: Endless training batches from a given step on.
        validation_batches: The same for validation. The first `validation_steps` are used each epoch.
    """

    name: str
    model: keras.Model
    optimizer: Callable[[int], keras.optimizers.Optimizer]
    loss: Callable[[Batch, Any], tf.Tensor]
    batches: Batches
    epochs: int
    steps_an_epoch: int
    validation_batches: Batches
    validation_steps: int


class Trainer:
    def __init__(self, run: RunFolder, recipe: Recipe, strategy: tf.distribute.Strategy | None = None) -> None:
        self._run, self._recipe = run, recipe
        self._strategy = strategy or tf.distribute.get_strategy()
        self.policy = precision.best_policy() if recipe.precision == "auto" else recipe.precision

    @contextlib.contextmanager
    def scope(self) -> Iterator[None]:
        """Models are built inside this, which gives them their devices, precision and first weights."""
        keras.utils.set_random_seed(self._recipe.seed)
        with self._strategy.scope(), policy_scope(self.policy):
            yield

    def fit(self, job: Job) -> None:
        """Trains the job's model in place, from its checkpoint if it has one."""
        steps = job.epochs * job.steps_an_epoch
        with self._strategy.scope():
            optimizer = job.optimizer(steps)
            if self.policy == "mixed_float16":
                optimizer = keras.optimizers.LossScaleOptimizer(optimizer)
            optimizer.build(job.model.trainable_variables)
        checkpoint = _Checkpoint(self._run, job, optimizer)
        if (done := checkpoint.restore()) == steps:
            return
        train_step, validation_loss = self._step_function(job, optimizer), self._validation_function(job)
        batches = iter(self._strategy.distribute_datasets_from_function(lambda context: job.batches(done, context)))
        log = tf.summary.create_file_writer(str(self._run.logs / job.name))
        with (
            contextlib.closing(log),
            log.as_default(),
            progress.bar(f"Training {job.name}", total=steps, done=done) as bar,
        ):
            for step in range(done + 1, steps + 1):
                loss = float(train_step(next(batches)))
                if not math.isfinite(loss):
                    raise InputError(
                        f"{self._run.path}: the loss is {loss} at step {step}. Start anew with a lower --learning_rate."
                    )
                epoch, step_in_epoch = divmod(step, job.steps_an_epoch)
                if step % _LOG_EVERY_STEPS == 0 or step_in_epoch == 0:
                    tf.summary.scalar("loss/train", loss, step)
                    tf.summary.scalar("learning_rate", optimizer.learning_rate, step)
                if step_in_epoch == 0:
                    tf.summary.scalar("loss/val", held_out := validation_loss(), step)
                    bar.set_postfix_str(f"epoch {epoch}/{job.epochs}, validation loss {held_out:.3f}", refresh=False)
                if step_in_epoch == 0 or step % _CHECKPOINT_EVERY_STEPS == 0:
                    checkpoint.save(step)
                    log.flush()
                bar.update()

    def _step_function(self, job: Job, optimizer: keras.optimizers.Optimizer) -> Callable[[Batch], tf.Tensor]:
        def replica_step(batch: Batch) -> tf.Tensor:
            with tf.GradientTape() as tape:
                loss = self._share_of_loss(job, batch, training=True)
                scaled = optimizer.scale_loss(loss)
            variables = job.model.trainable_variables
            optimizer.apply(tape.gradient(scaled, variables), variables)
            return loss

        return self._summed_over_replicas(replica_step)

    def _validation_function(self, job: Job) -> Callable[[], float]:
        step = self._summed_over_replicas(lambda batch: self._share_of_loss(job, batch, training=False))
        replicas = self._strategy.num_replicas_in_sync

        def own_batches(context: tf.distribute.InputContext) -> tf.data.Dataset:
            own_replicas = replicas // context.num_input_pipelines
            return job.validation_batches(0, context).take(job.validation_steps * own_replicas).cache()

        batches = self._strategy.distribute_datasets_from_function(own_batches)
        return lambda: sum(float(step(batch)) for batch in batches) / job.validation_steps

    def _share_of_loss(self, job: Job, batch: Batch, training: bool) -> tf.Tensor:
        outputs = job.model({name: batch[name] for name in job.model.input}, training=training)
        return tf.reduce_sum(job.loss(batch, outputs)) / self._recipe.batch_size

    def _summed_over_replicas(self, replica_function: Callable[[Batch], tf.Tensor]) -> Callable[[Batch], tf.Tensor]:
        def summed(batch: Batch) -> tf.Tensor:
            return self._strategy.reduce("SUM", self._strategy.run(replica_function, (batch,)), axis=None)

        return tf.function(summed, autograph=False)


class _Checkpoint:
    """The step, the weights, the state of dropout's generators and that of the optimizer, in one file."""

    def __init__(self, run: RunFolder, job: Job, optimizer: keras.optimizers.Optimizer) -> None:
        self._path = run.checkpoints / f"{job.name}.npz"
        self._step = keras.Variable(0, dtype="int64", trainable=False)
        state = [*job.model.variables, *optimizer.variables]
        self._variables = {"step": self._step} | {str(number): variable for number, variable in enumerate(state)}

    def save(self, step: int) -> None:
        self._step.assign(step)
        weights.save(self._path, self._variables)

    def restore(self) -> int:
        if self._path.exists():
            weights.load(self._path, self._variables)
        return int(self._step.numpy())
