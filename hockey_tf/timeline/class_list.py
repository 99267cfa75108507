"""`classes.txt`: one class a line, in the order of the model's outputs."""

from pathlib import Path

from hockey_tf.errors import InputError
from hockey_tf.timeline import tables
from hockey_tf.timeline.events import Event, class_key

FILE_NAME = "classes.txt"


def read_classes(path: Path) -> tuple[str, ...]:
    classes: dict[str, str] = {}
    for number, line in enumerate(tables.read_lines(path), start=1):
        if not (name := " ".join(line.split())):
            continue
        if class_key(name) in classes:
            raise InputError(f'{path}, line {number}: "{name}" is listed twice. Keep one.')
        if Event(name, 0, 0).ignored_class is not None:
            raise InputError(f'{path}, line {number}: "{name}" marks unlabelled time, and cannot be a class.')
        classes[class_key(name)] = name
    if not classes:
        raise InputError(f"{path}: the file lists no class. Write one name a line.")
    return tuple(classes.values())
