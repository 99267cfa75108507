import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hockey_tf.timeline import intervals

pairs = st.lists(st.tuples(st.integers(0, 30), st.integers(0, 30)), max_size=8)


def cells(spans):
    return {cell for start, end in spans for cell in range(int(start), int(end))}


def test_merge_joins_what_overlaps_touches_or_is_within_the_gap():
    unmerged = [(5, 6), (0, 2), (1, 3), (3, 4), (8, 9)]
    assert intervals.merge(unmerged).tolist() == [[0, 4], [5, 6], [8, 9]]
    assert intervals.merge(unmerged, max_gap=1).tolist() == [[0, 6], [8, 9]]


def test_runs_give_half_open_indices():
    assert intervals.runs(np.array([1, 1, 0, 0, 1], bool)).tolist() == [[0, 2], [4, 5]]


@given(pairs, pairs)
def test_arithmetic_agrees_with_sets(first, second):
    a, b = intervals.merge(first), intervals.merge(second)
    assert cells(a) == cells(first)
    assert np.all(np.diff(a.ravel()) > 0)
    assert cells(intervals.intersect(a, b)) == cells(first) & cells(second)
    assert cells(intervals.subtract(a, b)) == cells(first) - cells(second)
    assert intervals.total(a) == len(cells(first))
    assert intervals.overlaps(a, b).tolist() == [len(cells([span]) & cells(second)) for span in a]
    assert set(np.flatnonzero(intervals.contains(a, np.arange(31)))) == cells(first)
