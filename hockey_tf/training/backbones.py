"""Fetches ImageNet weights: once from Hugging Face, or from the user's own folder."""

import logging
from collections.abc import Callable, Mapping
from pathlib import Path

import huggingface_hub
import numpy as np
import safetensors.numpy

from hockey_tf.errors import InputError
from hockey_tf.settings import NO_BACKBONE

_FILE_NAME = "model.safetensors"
Weights = Mapping[str, np.ndarray]


def load_trunk(name: str, kind: str, fold: Callable[[Weights], Weights]) -> Weights:
    """A trunk's weights by name, from a folder, a file or a Hugging Face repository.

    Args:
        name: The value of `--backbone`.
        kind: The network that it must hold, for messages.
        fold: From timm's tensors to ours.
    """
    if name == NO_BACKBONE:
        return {}
    path = Path(name) / _FILE_NAME if Path(name).is_dir() else Path(name)
    try:
        return fold(safetensors.numpy.load_file(path if Path(name).exists() else _download(name)))
    except (OSError, KeyError, ValueError, TypeError, safetensors.SafetensorError) as error:
        raise InputError(f"--backbone={name}: it has no {kind} in a {_FILE_NAME} ({error}).") from None


def _download(repository: str) -> str:
    cached = huggingface_hub.try_to_load_from_cache(repository, _FILE_NAME) if repository.count("/") == 1 else None
    if isinstance(cached, str):
        return cached
    logging.getLogger("huggingface_hub").setLevel(logging.ERROR)
    try:
        return huggingface_hub.hf_hub_download(repository, _FILE_NAME)
    except Exception as error:  # Its HTTP client's errors share no base class with its own.
        raise InputError(
            f"--backbone={repository}: it is no folder, and cannot be downloaded from Hugging Face "
            f"({type(error).__name__}). Name a folder that holds its {_FILE_NAME}, or use --backbone=none."
        ) from None
