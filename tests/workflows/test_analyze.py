import shutil

import numpy as np
import pytest

from hockey_tf.errors import InputError
from hockey_tf.timeline import csv_format, label_files
from hockey_tf.workflows.analyze import analyze
from hockey_tf.workflows.convert import convert
from tests import footage


@pytest.fixture(scope="module")
def analysed(run, tmp_path_factory):
    folder = tmp_path_factory.mktemp("analysed")
    video = footage.write_game(folder / "new.mp4", [("Top", 2, 5), ("Bottom", 14, 17)], duration_s=20, seed=7, fps=30)
    return analyze(run, video, folder)[0]


def test_a_new_game_gets_its_events_and_scores(analysed):
    events = list(csv_format.read_csv(analysed.folder / "events.csv"))
    assert [event.label for event in events] == ["Top", "Bottom"]
    assert [time for event in events for time in (event.start_s, event.end_s)] == pytest.approx([2, 5, 14, 17], abs=0.3)
    saved = np.load(analysed.folder / "scores.npz", allow_pickle=False)
    assert saved["times"] == pytest.approx(0.1 + 0.2 * np.arange(100))
    assert (saved["scores"].shape, saved["classes"].tolist(), len(saved["thresholds"])) == (
        (100, 2),
        ["Bottom", "Top"],
        2,
    )


def test_saved_scores_become_events_again_under_new_rules(analysed, tmp_path):
    scores = analysed.folder / "scores.npz"
    assert convert(scores, tmp_path / "same.csv") == analysed.timeline
    assert convert(scores, tmp_path / "less.csv", min_duration_s={"top": 5}).labels == ["Bottom"]
    with pytest.raises(InputError, match="the file exists"):
        convert(scores, tmp_path / "same.csv")
    with pytest.raises(InputError, match='no class "Goal"'):
        convert(scores, tmp_path / "other.csv", threshold={"Goal": 0.1})


def test_corrected_events_are_replaced_only_when_asked(run, analysed, tmp_path):
    events = shutil.copytree(analysed.folder, tmp_path / "new") / "events.csv"
    assert analyze(run, analysed.video, tmp_path)[0].problem is None
    events.write_text(corrected := events.read_text() + "Top,8,9\n")
    assert "has been edited" in analyze(run, analysed.video, tmp_path)[0].problem
    assert events.read_text() == corrected
    assert analyze(run, analysed.video, tmp_path, overwrite=True)[0].problem is None
    assert events.read_text() != corrected


def test_a_batch_survives_bad_short_truncated_and_same_named_videos(run, tmp_path):
    (bad := tmp_path / "bad.mp4").write_text("no video")
    short = footage.write(tmp_path / "a" / "game.mp4", footage.flash(np.zeros(1)))
    cut = footage.write(tmp_path / "b" / "Game.mkv", footage.flash(np.arange(100) / 25))
    cut.write_bytes(cut.read_bytes()[: cut.stat().st_size // 2])
    results = analyze(run / "export" / "1", [bad, short, cut], tmp_path / "out")
    assert "bad.mp4: cannot be read" in results[0].problem and results[1].problem is None
    assert "partial" in results[2].problem and (results[2].folder / "PARTIAL.txt").exists()
    assert sorted(path.parent.name for path in (tmp_path / "out").glob("*/events.csv")) == ["Game-2", "game"]


def test_another_video_of_the_same_name_gets_a_folder_of_its_own_on_a_later_day(run, analysed, data, tmp_path):
    other = shutil.copy(data / "val" / "d.mp4", tmp_path / "new.mp4")
    folders = [
        analyze(run, video, tmp_path / "out")[0].folder.name for video in (analysed.video, other, other, analysed.video)
    ]
    assert folders == ["new", "new-2", "new-2", "new"]
    assert label_files.read(tmp_path / "out/new/events.xml") == analysed.timeline


def test_joined_segments_have_one_clock_and_one_event_across_the_join(run, tmp_path):
    footage.write_game(tmp_path / "game/1.mp4", [("Top", 4, 6)], duration_s=6)
    footage.write_game(tmp_path / "game/2.mp4", [("Top", 0, 1)], duration_s=6)
    (joined,) = analyze(run, sorted(tmp_path.glob("game/*.mp4")), tmp_path / "out", join=True)
    assert joined.timeline.spans("Top") == pytest.approx(np.array([[4, 7]]), abs=0.3)
