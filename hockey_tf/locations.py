"""Lets records, runs and exports lie on any file system that `tf.io.gfile` opens, such as `gs://`."""

import contextlib
import dataclasses
import errno
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any, Self, cast

from hockey_tf import storage

_SCHEME = re.compile(r"[a-z][a-z0-9]+://")


def locate(path: storage.PathLike) -> Path:
    return cast(Path, GfilePath(str(path).rstrip("/"))) if _SCHEME.match(str(path)) else Path(path)


@dataclasses.dataclass(frozen=True)
class GfilePath:
    """As much of `pathlib.Path` as our own files need."""

    url: str

    def __str__(self) -> str:
        return self.url

    def __truediv__(self, name: str) -> Self:
        return type(self)(f"{self.url}/{name}")

    @property
    def name(self) -> str:
        return self.url.rpartition("/")[2]

    @property
    def parent(self) -> Self:
        return type(self)(self.url.rpartition("/")[0])

    def exists(self) -> bool:
        with self._gfile() as gfile:
            return gfile.exists(self.url)

    def is_dir(self) -> bool:
        with self._gfile() as gfile:
            return gfile.isdir(self.url)

    def iterdir(self) -> list[Self]:
        with self._gfile() as gfile:
            listed = [self / name.strip("/") for name in gfile.listdir(self.url)]
        return [entry for entry in listed if entry.exists()]  # ram:// also lists ".extra" as being in "assets".

    def mkdir(self, parents: bool, exist_ok: bool) -> None:
        with self._gfile() as gfile:
            gfile.makedirs(self.url)

    def read_bytes(self) -> bytes:
        with self._gfile() as gfile, gfile.GFile(self.url, "rb") as file:
            return file.read()

    def write_bytes(self, content: bytes) -> None:
        with self._gfile() as gfile, gfile.GFile(self.url, "wb") as file:
            file.write(content)

    def unlink(self) -> None:
        with self._gfile() as gfile:
            gfile.remove(self.url)

    def rmdir(self) -> None:
        # In an object store, a folder goes with its last file.
        with contextlib.suppress(OSError), self._gfile() as gfile:
            gfile.rmtree(self.url)

    def replace(self, target: Self) -> None:
        """Object stores move a folder file by file. In this order an export's `assets.extra` comes last."""
        if self.is_dir():
            target.mkdir(parents=True, exist_ok=True)
            for entry in sorted(self.iterdir(), key=str, reverse=True):
                entry.replace(target / entry.name)
            return
        with self._gfile() as gfile:
            gfile.rename(self.url, target.url, overwrite=True)

    @contextlib.contextmanager
    def _gfile(self) -> Iterator[Any]:
        import tensorflow as tf  # Commands that get local paths alone never wait for it.

        try:
            yield tf.io.gfile
        except tf.errors.OpError as error:
            raise OSError(errno.EIO, error.message.strip().rstrip("."), self.url) from None
