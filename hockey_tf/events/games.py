"""Finds the videos of a data folder and their labels, and checks both before any work starts."""

import dataclasses
import itertools
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from hockey_tf import progress, storage
from hockey_tf.errors import InputError
from hockey_tf.timeline import class_list, csv_format, frame_strings
from hockey_tf.timeline.events import MAX_CLASSES, Event, Timeline, class_key, commonest_spellings
from hockey_tf.training.run_folder import RunFolder
from hockey_tf.video.reader import MAX_DURATION_S, VIDEO_SUFFIXES, Video

SPLITS = ("train", "val", "test")
_SPLIT_FOLDERS = {"train": "train", "val": "val", "valid": "val", "validation": "val", "test": "test"}
_SHARED_LABELS = "labels.csv"


@dataclasses.dataclass(frozen=True)
class Game:
    """A labelled video: a whole game, a part of one, or a clip.

    Attributes:
        name: Its path within the data folder.
        digest: Of the video's bytes, by which copies are known.
        split: The one that its folder names, if any.
        clip_class: The class that its folder names, if any.
    """

    name: str
    path: Path
    labels: Timeline
    digest: str
    estimated_duration_s: float
    split: str | None = None
    clip_class: str | None = None

    def check_decoded(self, video: Video) -> None:
        """Checks what only shows once the video has been read to its end."""
        if video.shortfall:
            raise InputError(f"{video.shortfall} Copy it again, or remove it.")
        for event in self.labels:
            if event.start_s >= video.duration_s and event.ignored_class is None:
                raise InputError(
                    f'{event.place}: "{event.label}" starts at {event.start_s} s, after {self.path.name} ends at '
                    f"{video.duration_s:.1f} s. Times are seconds from the first frame."
                )


@dataclasses.dataclass(frozen=True)
class DataFolder:
    path: Path
    classes: tuple[str, ...]
    games: tuple[Game, ...]

    def fingerprint(self) -> str:
        games = [(game.name, game.digest, game.labels.to_rows()) for game in self.games]
        return storage.fingerprint([self.classes, games])


def read_data_folder(root: Path) -> DataFolder:
    if not root.is_dir():
        raise InputError(f"{root}: there is no such folder.")
    folders: list[tuple[Path, str | None]] = [
        (entry, _SPLIT_FOLDERS[entry.name.lower()])
        for entry in storage.visible(root)
        if entry.is_dir() and entry.name.lower() in _SPLIT_FOLDERS
    ]
    if folders and (stray := _videos_in(root)):
        raise InputError(f"{stray[0]}: it lies beside the split folders. Move it into train/, val/ or test/.")
    listed = _listed_classes([root, *(folder for folder, _ in folders)])
    found = [each for folder, split in folders or [(root, None)] for each in _find_videos(folder, split)]
    if not found:
        raise InputError(
            f"{root}: no videos found. Add videos with a .csv of labels each, or a folder of clips a class."
        )
    reader = _LabelReader(listed)
    games = [_read_game(root, reader, *each) for each in progress.bar("Checking videos", found)]
    games = _share_clip_labels(games)
    classes = listed or commonest_spellings(label for game in games for label in game.labels.labels)
    _check_classes(root, classes, games)
    return DataFolder(root, classes, tuple(games))


def _videos_in(folder: Path) -> list[Path]:
    videos = (entry for entry in storage.visible(folder) if entry.suffix.lower() in VIDEO_SUFFIXES)
    return sorted(videos, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(12), path.name))


def _listed_classes(folders: Sequence[Path]) -> tuple[str, ...] | None:
    paths = [path for folder in folders if (path := folder / class_list.FILE_NAME).exists()]
    lists = [class_list.read_classes(path) for path in paths]
    for path, classes in zip(paths, lists, strict=True):
        if list(map(class_key, classes)) != list(map(class_key, lists[0])):
            raise InputError(f"{path}: its classes differ from those in {paths[0]}. Keep one list.")
    return lists[0] if lists else None


def _find_videos(top: Path, split: str | None) -> Iterator[tuple[Path, str | None, str | None]]:
    """Yields each video, its split, and the class of its folder. Folders are classes only if no video has labels."""
    videos = {folder: _videos_in(folder) for folder in _walk(top)}
    has_games = bool(videos[top]) or any(_has_labels(folder, own) for folder, own in videos.items() if own)
    for folder, own in videos.items():
        for video in own:
            yield video, split, None if has_games else " ".join(folder.relative_to(top).parts[0].split())


def _walk(folder: Path) -> Iterator[Path]:
    """The folder and all below it, but for any runs that are kept there."""
    yield folder
    for entry in storage.visible(folder):
        if entry.is_dir() and not RunFolder(entry).is_started:
            yield from _walk(entry)


def _has_labels(folder: Path, videos: Sequence[Path]) -> bool:
    stems = {video.stem for video in videos} | {Path(_SHARED_LABELS).stem}
    return any(
        entry.stem in stems and entry.suffix.lower() in _LabelReader.SUFFIXES for entry in storage.visible(folder)
    )


def _read_game(root: Path, reader: "_LabelReader", path: Path, split: str | None, clip_class: str | None) -> Game:
    video = Video(path)
    if clip_class:
        labels = Timeline([Event(clip_class, 0.0, float(MAX_DURATION_S), place=str(path.parent))])
    else:
        labels = reader.read(video)
    duration_s = video.stated_duration_s or max((time_s for time_s, _ in video.timed_frames()), default=0.0)
    name = path.relative_to(root).as_posix()
    return Game(name, path, labels, storage.file_digest(path), duration_s, split, clip_class)


class _LabelReader:
    """Reads the label file of a video's own name, or else its rows in the folder's `labels.csv`."""

    SUFFIXES = (".csv", ".tsv", ".txt")

    def __init__(self, listed_classes: tuple[str, ...] | None) -> None:
        self._listed_classes = listed_classes
        self._files: dict[Path, dict[tuple[str, str], Path]] = {}
        self._shared: dict[Path, dict[str, Timeline]] = {}

    def read(self, video: Video) -> Timeline:
        folder = video.path.parent
        if folder not in self._files:
            self._files[folder] = {(entry.stem, entry.suffix.lower()): entry for entry in storage.visible(folder)}
        for suffix in self.SUFFIXES:
            if path := self._files[folder].get((video.path.stem, suffix)):
                return self._read_frame_strings(path, video) if suffix == ".txt" else self._read_own_table(path, video)
        if (shared := folder / _SHARED_LABELS).exists():
            if shared not in self._shared:
                self._shared[shared] = csv_format.read_csv(shared).by_video()
            if rows := _rows_for(video.path, self._shared[shared]):
                return rows
        raise InputError(
            f"{video.path}: it has no label file. Add {video.path.stem}.csv beside it, or remove the video."
        )

    def _read_own_table(self, path: Path, video: Video) -> Timeline:
        labels = csv_format.read_csv(path)
        by_video = labels.by_video()
        if len(by_video.keys() - {""}) < 2:
            return labels
        if not (rows := _rows_for(video.path, by_video)):
            raise InputError(f'{path}: its "video" column names several videos, but not {video.path.name}.')
        return rows

    def _read_frame_strings(self, path: Path, video: Video) -> Timeline:
        if self._listed_classes is None:
            raise InputError(f"{path}: one string a frame needs a classes.txt in the data folder, to name its digits.")
        times_s = [time_s for time_s, _ in video.timed_frames()]
        return frame_strings.read_frame_strings(path, self._listed_classes, [*times_s, video.duration_s])


def _rows_for(video: Path, by_video: dict[str, Timeline]) -> Timeline:
    if "" in by_video:
        raise InputError(f'{by_video[""].events[0].place}: the row names no video. Fill in its "video" column.')
    return Timeline([*by_video.get(video.name, ()), *by_video.get(video.stem, ())])


def _share_clip_labels(games: Sequence[Game]) -> list[Game]:
    """A clip that is filed under two classes shows both."""
    events: dict[str, dict[Event, None]] = {}
    for game in games:
        if game.clip_class:
            events.setdefault(game.digest, {}).update(dict.fromkeys(game.labels))
    return [dataclasses.replace(g, labels=Timeline(events[g.digest])) if g.clip_class else g for g in games]


def _check_classes(root: Path, classes: Sequence[str], games: Sequence[Game]) -> None:
    if not classes:
        raise InputError(f"{root}: the label files hold no events.")
    if len(classes) > MAX_CLASSES:
        raise InputError(f"{root}: {len(classes)} classes are more than the limit of {MAX_CLASSES}. Merge some.")
    known = set(map(class_key, classes))
    for event in itertools.chain.from_iterable(game.labels for game in games):
        if event.ignored_class is None and class_key(event.label) not in known:
            raise InputError(f'{event.place}: "{event.label}" is not in classes.txt. Add it there, or mend the name.')
