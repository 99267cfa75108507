import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hockey_tf.timeline import calibration
from hockey_tf.timeline.events import Event, Timeline
from hockey_tf.timeline.scores import EventRule, Scores


def scores_of(values, step_s=1.0):
    values = np.array(values, np.float32)[:, None]
    return Scores(("Shot",), (np.arange(len(values)) + 0.5) * step_s, values, 0.0, len(values) * step_s)


def test_events_start_and_end_where_the_line_between_steps_crosses_the_threshold():
    found = scores_of([1, 0, 0.25, 0.75, 1, 0, 1]).to_timeline([EventRule(0.5)])
    assert list(found) == [Event("Shot", 0, 1, 1), Event("Shot", 3, 5, 0.875), Event("Shot", 6, 7, 1)]


def test_gaps_close_before_short_events_go():
    found = scores_of([1, 0, 1, 0, 0, 0, 1, 0]).to_timeline([EventRule(0.5, max_gap_s=1, min_duration_s=2)])
    assert found.to_rows() == [("Shot", 0, 3)]


def test_a_clip_shorter_than_the_shortest_event_keeps_one_that_fills_it():
    assert scores_of([1, 1]).to_timeline([EventRule(min_duration_s=5)]).to_rows() == [("Shot", 0, 2)]
    assert not scores_of([1, 0]).to_timeline([EventRule(min_duration_s=5)])


@given(st.lists(st.floats(0, 1, width=32), min_size=1, max_size=30), st.floats(0.05, 0.95))
def test_events_sample_back_to_the_thresholded_scores(values, threshold):
    scores = scores_of(values)
    active = scores.to_timeline([EventRule(threshold)]).sample(["Shot"], scores.times_s)[0]
    clear = np.abs(scores.values - threshold) > 0.01
    assert np.array_equal(active[clear], (scores.values >= threshold)[clear])


def test_fitting_finds_a_low_threshold_closes_a_gap_and_drops_a_blip():
    values = np.full(200, 0.02)
    values[20:70], values[40:43], values[120:122] = 0.3, 0.02, 0.9
    scores, truth = scores_of(values, step_s=0.2), Timeline([Event("Shot", 4, 14)])
    (rule,) = calibration.fit_rules([(scores, truth)])
    assert 0.02 < rule.threshold < 0.3
    (event,) = scores.to_timeline([rule])
    assert (event.start_s, event.end_s) == pytest.approx((4, 14), abs=0.1)


def test_the_shortest_event_stays_well_below_the_true_ones():
    values = np.zeros(100)
    values[10:16], values[30:34], values[60:64] = 1, 1, 1
    assert calibration.fit_rules([(scores_of(values, 0.2), Timeline([Event("Shot", 2, 3.2)]))])[0].min_duration_s <= 0.6


def test_fitting_leaves_out_ignored_time():
    scores = scores_of([0.3] * 3 + [0] * 3 + [0.8] * 3 + [0] * 3 + [0.4] * 30)
    truth = [Event("Shot", 0, 3), Event("Shot", 6, 9)]
    assert calibration.fit_rules([(scores, Timeline(truth))])[0].threshold > 0.4
    assert calibration.fit_rules([(scores, Timeline([*truth, Event("ignore", 11, 42)]))])[0].threshold < 0.3


def test_a_class_that_validation_lacks_keeps_the_plain_rule():
    assert calibration.fit_rules([(scores_of([0.9, 0.1]), Timeline())]) == (EventRule(0.5, 0, 0),)
