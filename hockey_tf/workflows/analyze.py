"""Runs a model over new videos."""

import collections
import dataclasses
from collections.abc import Sequence
from pathlib import Path

from hockey_tf import progress, storage
from hockey_tf.errors import InputError
from hockey_tf.events import analysis
from hockey_tf.events.model_spec import ModelSpec
from hockey_tf.report import page
from hockey_tf.serving.predictors import LocalPredictor, Predictor
from hockey_tf.timeline import csv_format, scores
from hockey_tf.timeline.events import Timeline
from hockey_tf.training.run_folder import RunFolder
from hockey_tf.video.reader import Video

EVENTS_FILE, SCORES_FILE, REPORT_FILE, PARTIAL_FILE = "events.csv", "scores.npz", "report.html", "PARTIAL.txt"


@dataclasses.dataclass(frozen=True)
class Analysis:
    """What became of one video. With a `problem` its results are partial, or without a `timeline`, absent."""

    video: Path
    folder: Path
    timeline: Timeline | None = None
    problem: str | None = None

    @property
    def report(self) -> Path:
        return self.folder / REPORT_FILE


def analyze(
    model: storage.PathLike,
    videos: storage.PathLike | Sequence[storage.PathLike],
    out: storage.PathLike,
    *,
    overwrite: bool = False,
) -> list[Analysis]:
    """Writes `events.csv`, `scores.npz` and `report.html` under `out/<video stem>/`.

    A bad video does not stop the others: check each result's `problem`.

    Args:
        model: A run, a SavedModel, or a folder of numbered ones.
        videos: One or many.
        out: The folder for all results.
        overwrite: Replace an `events.csv` even if somebody has corrected it.
    """
    paths = list(dict.fromkeys(map(Path, [videos] if isinstance(videos, str | Path) else videos)))
    if not paths:
        raise InputError("analyze: no video given. Name one or more after the flags.")
    run = RunFolder(Path(model))
    predictor = LocalPredictor.load(RunFolder.finished(run.path).export if run.is_started else run.path)
    results = []
    for path, name in progress.bar("Videos", list(zip(paths, _folder_names(paths), strict=True))):
        try:
            results.append(_analyze_one(predictor, path, Path(out) / name, overwrite))
        except InputError as error:
            results.append(Analysis(path, Path(out) / name, problem=str(error)))
    return results


def _analyze_one(predictor: Predictor, path: Path, folder: Path, overwrite: bool) -> Analysis:
    video, rules = Video(path), ModelSpec.from_json(predictor.description).rules
    if not overwrite:
        _check_replaceable(folder, path)
    folder.parent.mkdir(parents=True, exist_ok=True)
    scored = analysis.score_video(predictor, video)
    timeline = scored.to_timeline(rules)
    problem = video.shortfall and f"{video.shortfall} The results are partial."
    storage.remove(folder / EVENTS_FILE)
    storage.remove(folder / PARTIAL_FILE)
    if problem:
        storage.write_bytes(folder / PARTIAL_FILE, f"{problem}\n".encode(errors="replace"))
    scores.write_scores(folder / SCORES_FILE, scored, rules, video=path.name)
    page.write_report(folder / REPORT_FILE, path, timeline, scored, rules, problem)
    csv_format.write_csv(folder / EVENTS_FILE, timeline)
    return Analysis(path, folder, timeline, problem)


def _check_replaceable(folder: Path, video: Path) -> None:
    """Events that are just what the scores beside them give hold nobody's work."""
    if not (events := folder / EVENTS_FILE).exists():
        return
    if (folder / SCORES_FILE).exists():
        if (earlier := scores.read_video_name(folder / SCORES_FILE)) != video.name:
            raise InputError(f"{folder}: it holds the results of {earlier}. Name another --out, or add --overwrite.")
        scored, rules = scores.read_scores(folder / SCORES_FILE)
        if csv_format.read_csv(events) == scored.to_timeline(rules):
            return
    raise InputError(f"{events}: it has been edited, so it is kept. Name another --out, or add --overwrite.")


def _folder_names(paths: Sequence[Path]) -> list[str]:
    """Each video's stem. Those that share one get `-2`, `-3` and so on, in the order given."""
    stems = [path.stem if path.stem.strip(".") else "video" for path in paths]
    taken, seen, names = {stem.casefold() for stem in stems}, collections.Counter[str](), []
    for stem in stems:
        seen[stem.casefold()] += 1
        name, number = stem, seen[stem.casefold()]
        while number > 1 and name.casefold() in taken:
            name, number = f"{stem}-{number}", number + 1
        taken.add(name.casefold())
        names.append(name)
    return names
