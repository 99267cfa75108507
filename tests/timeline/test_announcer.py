import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hockey_tf.timeline import condensing
from hockey_tf.timeline.announcer import Announcer
from hockey_tf.timeline.events import Event, Timeline
from hockey_tf.timeline.metrics import Comparison
from hockey_tf.timeline.scores import EventRule, Scores

LENGTHS = st.sampled_from([0, 0.33, 0.71])


@given(st.lists(st.sampled_from([0.0, 0.2, 0.6, 0.9]), min_size=5, max_size=40), LENGTHS, LENGTHS, st.integers(1, 4))
def test_scores_that_arrive_in_pieces_give_the_events_of_the_whole(values, gap_s, duration_s, piece):
    values, times_s, rule = np.float32(values), 0.1 + 0.2 * np.arange(len(values)), EventRule(0.5, gap_s, duration_s)
    announcer, messages = Announcer("a", rule), []
    for first in range(0, len(values), piece):
        messages += announcer.add(times_s[first : first + piece], values[first : first + piece])
    messages += announcer.add(np.empty(0), np.empty(0), 0.2 * len(values))
    whole = Scores(("a",), times_s, values[:, None], 0, 0.2 * len(values)).to_timeline([rule])
    assert [Event("a", m["start"], m["end"], m["confidence"]) for m in messages if m["type"] == "end"] == list(whole)
    assert [(m["type"], m["start"]) for m in messages[::2]] == [("start", m["start"]) for m in messages[1::2]]


def test_play_kept_and_time_saved_leave_out_ignored_time():
    truth = Timeline([Event("Play", 10, 50), Event("ignore", 100, 200)])
    compared = Comparison("a", 0, 200, truth, Timeline([Event("Play", 16, 58), Event("Play", 120, 130)]))
    found = condensing.figures([compared], condensing.Keep(lead_s=2, lag_s=4))
    assert [found[key] for key in ("kept", "breaks_dropped", "time_saved", "time_saved_s")] == [0.9, 0.8, 0.52, 52]


def test_the_fitted_threshold_is_the_highest_that_keeps_the_share():
    falling = Scores(("Play",), np.array([0.0, 100]), np.array([[1.0], [0]]), 0, 100)
    compared = Comparison("a", 0, 100, Timeline([Event("Play", 0, 50)]), Timeline(), falling)
    assert condensing.fit_threshold([compared], [EventRule()], condensing.Keep(lag_s=0), 0.9) == pytest.approx(0.55)
