import numpy as np
import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

from hockey_tf.report import page
from hockey_tf.timeline.scores import EventRule, Scores
from tests import footage

MARKUP = "</script><img src=x onerror=\"document.title='ran'\">"


def test_clicks_seek_the_video_and_names_stay_text(browser, tmp_path):
    video = footage.write_game(tmp_path / "a #1 <b>&.mp4", [], duration_s=10)
    scores = Scores((MARKUP,), np.arange(10) + 0.5, np.eye(10)[:, [7]], 0, 10)
    report = tmp_path / "out" / "report.html"
    page.write_report(
        report, video.name, {video: 10}, page.class_lanes(scores.to_timeline([EventRule()]), scores), None
    )
    browser.get(report.as_uri())
    player = browser.find_element(By.ID, "video")
    WebDriverWait(browser, 20).until(lambda _: player.get_property("duration") == 10)

    (row,) = browser.find_elements(By.CSS_SELECTOR, "#events button")
    assert MARKUP in row.text and browser.title == video.name
    row.click()
    assert player.get_property("currentTime") == 7
    # The lanes start 130 pixels in, so their middle is 65 to the right of the canvas's.
    webdriver.ActionChains(browser).move_to_element_with_offset(
        browser.find_element(By.ID, "timeline"), 65, 0
    ).click().perform()
    assert player.get_property("currentTime") == pytest.approx(5, abs=0.05)
    assert browser.get_log("browser") == []
