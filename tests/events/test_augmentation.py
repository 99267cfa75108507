import numpy as np
import pytest
import tensorflow as tf

from hockey_tf.events import augmentation


def test_a_blend_shows_and_is_labelled_with_both_clips_and_knows_only_what_both_do():
    batch = {
        "windows": tf.reshape(tf.constant([100, 200], tf.uint8), [2, 1, 1, 1, 1]),
        "coverage": tf.constant([[[1.0, 0, 0]], [[0, 1.0, 0]]]),
        "known": tf.constant([[[1.0, 1, 1]], [[1, 1, 0]]]),
        # No change of light. The first clip is a quarter its neighbour, and the second is left alone.
        "draws": tf.constant([[0.5, 0.5, 0.25], [0.5, 0.5, 0.9]]),
    }
    found = augmentation.relit_and_blended(batch, blended_share=0.5)
    assert np.ravel(found["windows"]) == pytest.approx([125, 200])
    assert found["coverage"].numpy()[:, 0].tolist() == [[1, 0.5, 0], [0, 1, 0]]
    assert found["known"].numpy()[:, 0].tolist() == [[1, 1, 0], [1, 1, 0]]
