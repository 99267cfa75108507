import pytest

from hockey_tf.errors import InputError
from hockey_tf.workflows.demo import demo


def test_a_small_demo_beats_guessing_with_no_download(tmp_path, monkeypatch):
    monkeypatch.delattr("hockey_tf.training.backbones.load_trunk")
    result = demo(tmp_path, duration_s=10, budget=4000)
    assert result.report.is_file() and result.metrics["mean"]["f1"] > result.guessing_f1


def test_the_demo_leaves_other_peoples_folders_alone(tmp_path):
    (tmp_path / "labels.csv").write_text("label,start,end\n")
    with pytest.raises(InputError, match="already holds other files"):
        demo(tmp_path)
