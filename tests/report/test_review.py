import contextlib
import http.client
import json
import re
import threading
import urllib.request

import numpy as np
import pytest
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from hockey_tf.events import games
from hockey_tf.report.review_labels import Predictions
from hockey_tf.timeline import csv_format
from hockey_tf.timeline.events import Timeline
from hockey_tf.timeline.scores import EventRule, Scores
from hockey_tf.workflows.analyze import analyze
from hockey_tf.workflows.review import review
from hockey_tf.workflows.train import train
from tests import footage


@contextlib.contextmanager
def serving(*arguments, **options):
    server = review(*arguments, **options)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()


class Page:
    def __init__(self, browser, url):
        self.browser = browser
        browser.get(url)
        self.wait(lambda: browser.execute_script("return player.video.readyState"))

    def wait(self, condition):
        WebDriverWait(self.browser, 20, 0.02).until(lambda _: condition())

    def press(self, *keys, holding=None):
        actions = ActionChains(self.browser)
        (actions.key_down(holding).send_keys(*keys).key_up(holding) if holding else actions.send_keys(*keys)).perform()

    def mark(self, key, *times_s):
        for time_s in times_s:
            self.browser.execute_script(f"player.seek({time_s})")
            self.press(key)

    def pixels(self, seconds):
        return round(seconds * self.browser.execute_script("return view.lanesWidth / game.duration"))

    def point_at(self, row, time_s):
        canvas = self.browser.find_element(By.ID, "timeline")
        place = 130 + self.pixels(time_s) - canvas.size["width"] / 2, 34 + 28 * row - canvas.size["height"] / 2
        return ActionChains(self.browser, duration=0).move_to_element_with_offset(canvas, *map(round, place))

    def saved(self, path):
        self.wait(lambda: self.browser.execute_script("return !saver.busy && !saver.unsaved"))
        return csv_format.read_csv(path)


def test_a_part_labelled_in_the_browser_survives_a_reload_and_trains_a_model(browser, tmp_path):
    tops = [(start, start + 2) for start in range(1, 40, 5)]
    video = footage.write_game(
        tmp_path / "games/a.mp4", [("Top", *each) for each in tops], duration_s=40, labelled=False
    )
    with serving(video) as server:
        page = Page(browser, server.url)
        page.press("c", "Top", Keys.ENTER)
        page.mark("1", *(time_s for each in tops[:6] for time_s in each))
        page.mark("r", 0, 30)
        page.saved(server.labels_path)
        page = Page(browser, server.url)
        assert browser.find_element(By.ID, "summary").text == "6 events; 0:30 of 0:40 reviewed"
        assert browser.get_log("browser") == []
    labels = csv_format.read_csv(video.with_suffix(".csv"))
    assert labels.spans("Top").tolist() == list(map(list, tops[:6])) and labels.ignored_spans().tolist() == [[30, 40]]
    train(video.parent, tmp_path / "run", backbone="none", width=64, height=64, batch_size=4, epochs=30)
    found = analyze(tmp_path / "run", video, tmp_path / "out")[0].timeline.spans("Top")
    assert found[-2:] == pytest.approx(np.array(tops[-2:]), abs=0.4)


def test_predictions_are_corrected_and_only_reviewed_time_becomes_labels(browser, tmp_path):
    video = footage.write(tmp_path / "games/a.avi", footage.flash(np.arange(500) / 25), codec="mpeg4")
    (predicted := tmp_path / "events.csv").write_text(
        "label,start,end,confidence\nA,1,3,.9\nA,5,7,.9\nB,8,9,.9\nB,15,17,.9\nC,18,19,.9\n"
    )
    with serving(video, predicted) as server:
        page = Page(browser, server.url)
        page.point_at(1, 3).click_and_hold().move_by_offset(20, 0).move_by_offset(
            page.pixels(1) - 20, 0
        ).release().perform()
        page.press("n")
        page.press("2", holding=Keys.SHIFT)
        page.press("n", Keys.DELETE, "n", Keys.DELETE)
        page.press("z", holding=Keys.CONTROL)
        page.mark("r", 0, 10)
        page.press("c", "<b>Later</b>", Keys.ENTER)
        page.mark("4", 11, 12)
        page.mark("r", 10, 13)
        page.saved(server.labels_path)
        assert len(Page(browser, server.url).saved(server.labels_path).labels) == 5
        assert browser.find_element(By.ID, "summary").text.startswith("5 events")
        assert browser.execute_script("return player.video.duration") == 20
    footage.write_game(tmp_path / "games/b.mp4", [("Elsewhere", 1, 2)])
    data = games.read_data_folder(video.parent)
    labels = data.games[0].labels
    assert data.classes == ("<b>Later</b>", "A", "B", "Elsewhere")
    assert labels.spans("A") == pytest.approx(np.array([[1, 4]]), abs=0.05) and labels.spans("B").tolist() == [[5, 7]]
    ignored = {name: labels.ignored_spans(name).tolist() for name in data.classes}
    assert ignored == {"A": [[13, 20]], "B": [[13, 20]], "<b>Later</b>": [[0, 10], [13, 20]], "Elsewhere": [[0, 20]]}


def test_segments_play_and_train_as_one_game(browser, tmp_path):
    for name in ("1", "2"):
        footage.write_game(tmp_path / f"oct_04/{name}.mp4", [], duration_s=6, seed=int(name), labelled=False)
    with serving(tmp_path / "oct_04", classes=["Goal"]) as server:
        page = Page(browser, server.url)
        page.mark("1", 5, 8)
        page.wait(lambda: browser.execute_script("return player.video.readyState"))
        assert browser.execute_script("return [player.video.src.at(-1), player.video.currentTime]") == ["1", 2]
        browser.find_element(By.ID, "review-so-far").click()
        page.saved(tmp_path / "oct_04.csv")
    (game,) = games.read_data_folder(tmp_path).games
    assert (game.estimated_duration_s, game.labels.spans("Goal").tolist()) == (12, [[5, 8]])


def test_the_server_gives_one_video_and_takes_writes_from_its_own_page_alone(tmp_path):
    video = footage.write_game(tmp_path / "a.mp4", [("Top", 1, 2)])
    original = (tmp_path / "a.csv").read_text()
    with serving(video) as server:
        host = server.url.split("/")[2]

        def ask(method, path, body=None, **headers):
            with contextlib.closing(http.client.HTTPConnection(host)) as connection:
                connection.request(method, path, body, {"Content-Type": "application/json", **headers})
                response = connection.getresponse()
                return response.status, response.read()

        assert host.startswith("127.0.0.1:") and ask("GET", "/", Host="elsewhere.example")[0] == 403
        assert [ask("GET", path)[0] for path in ("/a.csv", "/video/1", "/video/../a.csv")] == [404] * 3
        assert ask("GET", "/video/0", Range="bytes=4-11") == (206, video.read_bytes()[4:12])
        game = json.loads(re.search(rb'type="application/json">(.*?)</script>', ask("GET", "/")[1])[1])
        own, body = {"Origin": f"http://{host}", "X-Token": game["token"]}, json.dumps(game)
        for forged in ({"Origin": "http://elsewhere.example"}, {"X-Token": "guess"}):
            assert ask("PUT", "/labels", body, **own | forged)[0] == 403
        assert ask("PUT", "/labels", "[]", **own)[0] == 400 and (tmp_path / "a.csv").read_text() == original
        assert [ask("PUT", "/labels", body, **own)[0] for _ in range(2)] == [200, 409]
    assert (tmp_path / "a.csv.orig").read_text() == original
    assert csv_format.read_csv(tmp_path / "a.csv").for_classes(["Top"]).to_rows() == [("Top", 1, 2)]


def test_the_least_sure_place_comes_first():
    values = np.zeros((100, 1))
    values[20:40], values[70:76] = 1, 0.45
    doubts = Predictions(Timeline(), Scores(("a",), 0.1 + 0.2 * np.arange(100), values, 0, 20), [EventRule()])
    assert doubts.least_sure_times_s()[0] == pytest.approx(14.6, abs=0.15)


@pytest.mark.parametrize("split", ["train", "Valid", "validation"])
def test_a_game_in_a_split_folder_is_offered_the_classes_of_the_data_folder(tmp_path, split):
    video = footage.write_game(tmp_path / split / "game.mp4", [], duration_s=1, labelled=False)
    (tmp_path / "classes.txt").write_text("Icing\nOffside\n")
    with serving(video) as server, urllib.request.urlopen(server.url) as page:
        assert re.findall(r'"name": "(\w+)"', page.read().decode()) == ["Icing", "Offside"]
