"""Progress bars and notices, on standard error."""

import sys
from collections.abc import Iterable
from typing import Any

from tqdm import tqdm


def bar(description: str, items: Iterable[Any] | None = None, *, total: float | None = None, done: int = 0) -> tqdm:
    """A bar with the time left. It stays hidden for quick work, and updates rarely in a log file."""
    on_terminal = sys.stderr.isatty()
    return tqdm(
        items,
        desc=description,
        total=total,
        initial=done,
        delay=2,
        leave=False,
        smoothing=0.05,
        mininterval=0.2 if on_terminal else 15,
        maxinterval=30,
        bar_format="{desc} {percentage:3.0f}% |{bar:24}| {remaining} left{postfix}",
    )


def say(notice: str) -> None:
    """On a terminal it takes the place of any bar, which comes back below it."""
    print("\r\x1b[K" * sys.stderr.isatty() + " ".join(notice.splitlines()), file=sys.stderr, flush=True)
