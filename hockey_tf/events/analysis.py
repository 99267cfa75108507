"""Runs a model over footage of any length, holding only a few seconds of it at a time."""

import concurrent.futures
import itertools
from collections.abc import Iterable, Iterator
from typing import TypeVar

import numpy as np

from hockey_tf import progress
from hockey_tf.events.model_spec import ModelSpec
from hockey_tf.serving.predictors import Predictor
from hockey_tf.timeline.scores import Scores
from hockey_tf.video.reader import Video

Item = TypeVar("Item")
_STEPS_A_REQUEST = 40


def score_video(predictor: Predictor, video: Video) -> Scores:
    spec = ModelSpec.from_json(predictor.description)
    windowing, parts = spec.windowing, []
    windows = windowing.windows(windowing.grey_frames(video))
    with progress.bar(f"Analysing {video.path.name}", total=video.stated_duration_s) as bar:
        for part in stream_scores(predictor, windows):
            parts.append(part)
            bar.update(min(video.duration_s, bar.total or np.inf) - bar.n)
    values = np.concatenate(parts)
    return Scores(spec.classes, windowing.centres_s(len(values)), values, 0.0, video.duration_s)


def stream_scores(predictor: Predictor, windows: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """Yields (steps, classes) scores as soon as their context is in. Each step's features are computed once."""
    spec = ModelSpec.from_json(predictor.description)
    held: list[np.ndarray] = []  # Features, of which the first `scored` serve only as context.
    scored = 0

    def classify() -> np.ndarray:
        return predictor("classify", features=np.stack(held)[None])["scores"][0]

    steps = _STEPS_A_REQUEST // spec.step_period * spec.step_period
    for batch in _one_ahead(_stacked(iter(windows), steps)):
        held.extend(predictor("embed", windows=batch[None])["features"][0])
        ready = len(held) - spec.steps_after
        if len(batch) == steps and ready > scored:
            yield classify()[scored:ready]
            scored = min(ready, spec.steps_before)
            del held[: ready - scored]
    if len(held) > scored:
        yield classify()[scored:]


def _stacked(windows: Iterator[np.ndarray], count: int) -> Iterator[np.ndarray]:
    while batch := list(itertools.islice(windows, count)):
        yield np.stack(batch)


def _one_ahead(items: Iterator[Item]) -> Iterator[Item]:
    """Makes the next item in a thread, so that decoding runs beside the model."""
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
