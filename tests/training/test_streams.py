import numpy as np
import tensorflow as tf

from hockey_tf.training import streams


def whole_batches(count, first_step=0, context=None, seed=0):
    """Rows of an element and its two draws, in batches of 6 from epochs of 18."""
    batches = streams.Order(seed, 6, 3).whole_batches(
        lambda seed: streams.shuffled(tf.data.Dataset.range(18, output_type=tf.float32), 18, seed),
        lambda elements, draws: tf.concat([elements[:, None], draws], axis=1),
        2,
        first_step,
        context or tf.distribute.InputContext(),
    )
    return np.stack(list(batches.take(count)))


def test_each_epoch_has_every_element_with_draws_of_its_own():
    found = whole_batches(6)
    assert np.sort(found[..., 0].reshape(2, 18)).tolist() == [list(range(18))] * 2
    assert len(np.unique(found[..., 1:])) == 72
    assert not np.isin(whole_batches(6, seed=1)[..., 1:], found[..., 1:]).any()


def test_whole_batches_are_the_same_when_resumed_or_shared_between_workers():
    found = whole_batches(6)
    assert np.array_equal(whole_batches(2, first_step=4), found[4:])
    shares = [whole_batches(5, 1, tf.distribute.InputContext(2, worker, 2)) for worker in (0, 1)]
    assert np.array_equal(np.concatenate(shares, axis=1), found[1:])
