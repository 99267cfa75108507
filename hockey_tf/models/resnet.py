"""The first three stages of an ImageNet ResNet-18, for grey pictures, with batch norm folded into the kernels."""

from collections.abc import Iterator, Mapping

import keras
import numpy as np
from keras import layers

FEATURES = 256
_STAGES = (64, 128, FEATURES)
_IMAGENET_MEAN, _IMAGENET_DEVIATION = np.array([0.485, 0.456, 0.406]), np.array([0.229, 0.224, 0.225])
_BATCH_NORM_EPSILON = 1e-5


def apply_trunk(grey: keras.KerasTensor) -> keras.KerasTensor:
    """From (batch, height, width, 1), 0 to 255, to (batch, height / 16, width / 16, 256)."""
    x = layers.Rescaling(1 / 255, -_IMAGENET_MEAN.mean())(grey)
    x = layers.ReLU()(_apply_convolution(x, 64, 7, 2, "conv1"))
    x = layers.MaxPool2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for stage, filters in enumerate(_STAGES, start=1):
        for block in range(2):
            name, stride = f"layer{stage}.{block}", 2 if stage > 1 and block == 0 else 1
            y = layers.ReLU()(_apply_convolution(x, filters, 3, stride, f"{name}.conv1"))
            y = _apply_convolution(y, filters, 3, 1, f"{name}.conv2")
            shortcut = x if stride == 1 else _apply_convolution(x, filters, 1, stride, f"{name}.downsample.0")
            x = layers.ReLU()(layers.Add()([y, shortcut]))
    return x


def folded_weights(tensors: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """From a timm or torchvision state dictionary to the trunk's weights by name."""
    weights: dict[str, np.ndarray] = {}
    for convolution, norm in _convolutions_and_norms():
        scale = tensors[f"{norm}.weight"] / np.sqrt(tensors[f"{norm}.running_var"] + _BATCH_NORM_EPSILON)
        kernel = tensors[f"{convolution}.weight"].transpose(2, 3, 1, 0) * scale
        bias = tensors[f"{norm}.bias"] - tensors[f"{norm}.running_mean"] * scale
        if convolution == "conv1":
            # Grey is the same in all three colours, so their kernels add up to one.
            kernel = kernel / _IMAGENET_DEVIATION[:, None]
            bias = bias + np.einsum("yxco,c->o", kernel, _IMAGENET_MEAN.mean() - _IMAGENET_MEAN)
            kernel = kernel.sum(axis=2, keepdims=True)
        name = _layer_name(convolution)
        weights |= {f"{name}/kernel": kernel.astype(np.float32), f"{name}/bias": bias.astype(np.float32)}
    return weights


def _apply_convolution(x: keras.KerasTensor, filters: int, size: int, stride: int, key: str) -> keras.KerasTensor:
    # At stride 2, PyTorch's padding is not Keras's "same".
    if stride > 1 and size > 1:
        x = layers.ZeroPadding2D(size // 2)(x)
    padding = "same" if stride == 1 else "valid"
    return layers.Conv2D(filters, size, stride, padding, trainable=False, name=_layer_name(key))(x)


def _layer_name(key: str) -> str:
    return "trunk_" + key.replace(".", "_")


def _convolutions_and_norms() -> Iterator[tuple[str, str]]:
    yield "conv1", "bn1"
    for stage in range(1, len(_STAGES) + 1):
        for block in range(2):
            yield from ((f"layer{stage}.{block}.conv{n}", f"layer{stage}.{block}.bn{n}") for n in (1, 2))
        if stage > 1:
            yield f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1"
