import numpy as np

from hockey_tf.events.trunk_share import best_share

TRUE = np.array([1.0, 1, 0, 0])
RIGHT, VERY_WRONG = np.array([1.0, 1, -1, -1]), np.array([-9.0, -9, 9, 9])


def test_a_class_takes_the_verdict_that_ranks_validation_better():
    assert best_share(RIGHT, VERY_WRONG, TRUE) == 0
    assert best_share(VERY_WRONG, RIGHT, TRUE) == 1


def test_without_a_reason_it_takes_half_of_each():
    assert best_share(RIGHT, RIGHT, TRUE) == best_share(RIGHT, VERY_WRONG, np.zeros(4)) == 0.5
