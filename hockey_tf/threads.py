"""Work in threads, for calls that release Python's lock."""

import collections
import concurrent.futures
import os
from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

CORES = os.cpu_count() or 1
Request = TypeVar("Request")
Answer = TypeVar("Answer")


def in_flight(
    call: Callable[[Request], Answer], requests: Iterable[Request], count: int, waiting: int = 0
) -> Generator[Answer, None, None]:
    """`map`, with `count` calls under way while the next request is being made, and some more `waiting` their turn."""
    pool = concurrent.futures.ThreadPoolExecutor(count)
    coming: collections.deque[concurrent.futures.Future[Answer]] = collections.deque()
    try:
        for request in requests:
            answers = [coming.popleft().result()] if len(coming) == count + waiting else []
            coming.append(pool.submit(call, request))
            yield from answers
        yield from (each.result() for each in coming)
    finally:
        pool.shutdown(cancel_futures=True)
