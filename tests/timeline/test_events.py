import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hockey_tf.errors import InputError
from hockey_tf.timeline import class_list, frame_strings
from hockey_tf.timeline.events import Event, Timeline, commonest_spellings


def test_a_class_keeps_its_commonest_spelling():
    assert commonest_spellings(["shot", "FACE-OFF", "Face-off", "Face-off"]) == ("Face-off", "shot")


def test_ignore_rows_hide_time_for_all_classes_or_for_one():
    timeline = Timeline([Event("shot", 0, 4), Event("Play", 0, 4), Event("Ignore", 1, 2), Event("ignore: SHOT", 2, 3)])
    active, known = timeline.sample(["Shot", "Play"], np.array([0.5, 1.5, 2.5, 4.0]))
    assert known.tolist() == [[True, True], [False, False], [False, True], [True, True]]
    assert active.tolist() == [[True, True], [False, False], [False, True], [False, False]]
    assert timeline.labels == ["shot", "Play"]


def test_frame_strings_follow_the_frames_own_times(tmp_path):
    (path := tmp_path / "game.txt").write_text("01\r\n11\r\n\r\n1 0\r\n01\r\n")
    found = frame_strings.read_frame_strings(path, ["Shot", "Play"], [0, 0.1, 0.5, 0.6, 0.7])
    assert found.to_rows() == [("Play", 0, 0.5), ("Shot", 0.1, 0.6), ("Play", 0.6, 0.7)]


@pytest.mark.parametrize(("text", "cause"), [("01\n011\n", "line 2"), ("01\n0x\n", "line 2"), ("01\n" * 9, "9 lines")])
def test_frame_strings_that_do_not_fit_are_refused(tmp_path, text, cause):
    (path := tmp_path / "game.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        frame_strings.read_frame_strings(path, ["Shot", "Play"], [0, 1, 2])


@given(st.lists(st.tuples(st.booleans(), st.booleans()), min_size=1, max_size=20))
def test_frame_strings_sample_back_to_their_digits(tmp_path_factory, rows):
    (path := tmp_path_factory.getbasetemp() / "strings.txt").write_text("".join(f"{a:d}{b:d}\n" for a, b in rows))
    timeline = frame_strings.read_frame_strings(path, ["A", "B"], range(len(rows) + 1))
    assert timeline.sample(["A", "B"], np.arange(len(rows)) + 0.5)[0].tolist() == list(map(list, rows))


@pytest.mark.parametrize(("text", "cause"), [("Shot\nshot\n", "twice"), ("ignore\n", "cannot be"), ("\n", "no class")])
def test_a_bad_class_list_is_refused(tmp_path, text, cause):
    (path := tmp_path / "classes.txt").write_text(text)
    with pytest.raises(InputError, match=cause):
        class_list.read_classes(path)
