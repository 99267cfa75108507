import json
import os
import re
import shutil
import subprocess
import time
from pathlib import Path

import cv2
import grpc
import numpy as np
import pytest
from google.protobuf import text_format
from tensorflow_serving.config import model_server_config_pb2

from hockey_tf.errors import InputError
from hockey_tf.serving.predictors import LocalPredictor
from hockey_tf.serving.remote import RemotePredictor
from hockey_tf.workflows.analyze import analyze
from tests import footage
from tests.serving import servers

NO_SERVER = pytest.mark.skipif(not shutil.which("tensorflow_model_server"), reason="needs tensorflow_model_server")
EITHER = [servers.stand_in, pytest.param(servers.real, marks=NO_SERVER)]


@pytest.fixture(scope="module", params=EITHER)
def server(request, run):
    with request.param(run / "export") as running:
        yield running


@pytest.fixture
def stand_in(run):
    with servers.stand_in(run / "export") as running:
        yield running


@pytest.fixture(scope="module")
def game(tmp_path_factory):
    return footage.write_game(tmp_path_factory.mktemp("game") / "game.mp4", [("Top", 7, 30)], duration_s=43.3)


def scores_of(results):
    return np.load(results[0].folder / "scores.npz")["scores"]


def test_served_scores_equal_local_ones(server, run, game, tmp_path):
    served, local = analyze("hockey", game, tmp_path / "a", server=server.grpc), analyze(run, game, tmp_path / "b")
    assert np.abs(scores_of(served) - scores_of(local)).max() < 1e-4 and served[0].timeline.labels == ["Top"]


@pytest.mark.parametrize("start", EITHER)
def test_served_players_equal_local_ones(start, players_run, skaters, tmp_path):
    tracks = tmp_path / "tracks.txt"
    tracks.write_text("\n".join((skaters / "example/skater.tracks.txt").read_text().splitlines()[:30]))
    with start(players_run / "export") as running:
        served = analyze("hockey", skaters / "example/skater.mp4", tmp_path / "a", tracks=tracks, server=running.grpc)
    local = analyze(players_run, skaters / "example/skater.mp4", tmp_path / "b", tracks=tracks)
    assert np.abs(scores_of(served) - scores_of(local)).max() < 1e-4


def test_scores_do_not_depend_on_the_rest_of_the_batch(server):
    frames = np.random.default_rng(0).integers(0, 255, (3, 25, 48, 80, 3), np.uint8)
    predictor = RemotePredictor(server.grpc, "hockey", 30)
    together, alone = (predictor("serving_default", frames=each)["scores"] for each in (frames, frames[1:2]))
    assert np.abs(together[1] - alone[0]).max() < 1e-4


def test_the_requests_in_the_docs_work(server, run, tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "serving.md").read_text()
    page = page.replace("127.0.0.1:8500", server.grpc).replace("127.0.0.1:8501", server.rest)
    examples, names = dict(re.findall(r"```(sh|python)\n(.*?)```", page, re.DOTALL)), {}
    exec(examples["python"], names)
    local = LocalPredictor.load(run / "export")
    assert np.allclose(names["scores"], local("serving_default", frames=names["frames"])["scores"], atol=1e-4)
    cv2.imwrite(str(tmp_path / "frame.jpg"), footage.flash(np.array([2.5]))[0])
    answer = subprocess.run(["sh", "-c", examples["sh"]], cwd=tmp_path, capture_output=True, check=True).stdout
    expected = local("jpeg", frames_bytes=np.array([[(tmp_path / "frame.jpg").read_bytes()]], object))["scores"]
    assert np.allclose(json.loads(answer)["outputs"]["scores"], expected, atol=1e-4)


def test_requests_can_be_batched_name_one_version_and_outlive_a_hiccup(stand_in, game, tmp_path):
    stand_in.service.before = lambda number, context: number == 3 and context.abort(grpc.StatusCode.UNAVAILABLE, "")
    assert analyze("hockey", game, tmp_path, server=stand_in.grpc)[0].problem is None
    _, *requests = stand_in.service.requests
    kinds = {(name, version, *(shape[1:] for shape in shapes)) for name, version, shapes in requests}
    assert sorted(kind[:2] for kind in kinds) == [("classify", 1), ("embed", 1)]
    assert max(shapes[0][0] for _, _, shapes in requests) <= 64


@pytest.mark.parametrize(
    ("fault", "cause"), [("stops", "could not be reached in 3 tries"), ("slows", "no answer within 2 s")]
)
def test_a_server_that_fails_part_way_leaves_no_results(stand_in, game, data, tmp_path, fault, cause):
    fail = {"stops": lambda: stand_in.stop(None), "slows": lambda: time.sleep(2.5)}[fault]
    stand_in.service.before = lambda number, context: number > 5 and fail()
    results = analyze("hockey", [game, data / "val" / "d.mp4"], tmp_path, server=stand_in.grpc, deadline_s=2)
    assert all(cause in each.problem and each.timeline is None for each in results) and not list(tmp_path.iterdir())


def test_a_server_that_is_down_or_lacks_the_model_is_one_message(stand_in, game, tmp_path):
    with pytest.raises(InputError, match="could not be reached"):
        analyze("hockey", game, tmp_path, server=f"127.0.0.1:{servers.free_port()}")
    with pytest.raises(InputError, match='refused the model "curling"'):
        analyze("curling", game, tmp_path, server=stand_in.grpc)


def test_the_serve_command_publishes_on_loopback_and_mounts_its_configuration(tmp_path):
    (docker := tmp_path / "docker").write_text('#!/bin/sh\nprintf "%s\\n" "$@"\n')
    docker.chmod(0o755)
    environment = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    words = subprocess.check_output([servers.CONFIGURATION / "serve", tmp_path], env=environment, text=True).split("\n")
    assert [words[n + 1] for n, word in enumerate(words) if word == "--publish"] == [
        "127.0.0.1:8500:8500",
        "127.0.0.1:8501:8501",
    ]
    models = text_format.Parse(
        (servers.CONFIGURATION / "models.config").read_text(), model_server_config_pb2.ModelServerConfig()
    )
    assert f"{tmp_path}:{models.model_config_list.config[0].base_path}:ro" in words
