"""Sets the precision of the layers made in a block."""

import contextlib
from collections.abc import Iterator

import keras


@contextlib.contextmanager
def policy_scope(policy: str) -> Iterator[None]:
    before = keras.config.dtype_policy()
    keras.config.set_dtype_policy(policy)
    try:
        yield
    finally:
        keras.config.set_dtype_policy(before)
