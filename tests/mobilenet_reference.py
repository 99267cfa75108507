"""MobileNetV3-Large's first five stages in NumPy, unfolded and in PyTorch's layout (Howard et al., Table 1)."""

import numpy as np

# Kernel size, expanded channels, squeezed channels and output channels of each stage's blocks.
STAGES = [
    [(3, 16, 0, 16)],
    [(3, 64, 0, 24), (3, 72, 0, 24)],
    [(5, 72, 24, 40), (5, 120, 32, 40), (5, 120, 32, 40)],
    [(3, 240, 0, 80), (3, 200, 0, 80), (3, 184, 0, 80), (3, 184, 0, 80)],
    [(3, 480, 120, 112), (3, 672, 168, 112)],
]
BLOCKS = [(stage, number, *block) for stage, blocks in enumerate(STAGES) for number, block in enumerate(blocks)]


def random_tensors():
    rng, tensors, channels = np.random.default_rng(0), {}, 16

    def add(convolution, shape, norm=None):
        tensors[f"{convolution}.weight"] = rng.normal(0, 1.1 * np.prod(shape[1:]) ** -0.5, shape)
        for name, middle in {"weight": 1, "bias": 0, "running_mean": 0, "running_var": 1}.items() if norm else ():
            tensors[f"{norm}.{name}"] = middle + rng.uniform(-0.3, 0.3, shape[0])
        if not norm:
            tensors[f"{convolution}.bias"] = rng.normal(0, 1, shape[0])

    add("conv_stem", (16, 3, 3, 3), "bn1")
    add("blocks.0.0.conv_dw", (16, 1, 3, 3), "blocks.0.0.bn1")
    add("blocks.0.0.conv_pw", (16, 16, 1, 1), "blocks.0.0.bn2")
    for stage, number, size, wide, squeezed, out in BLOCKS[1:]:
        key = f"blocks.{stage}.{number}"
        add(f"{key}.conv_pw", (wide, channels, 1, 1), f"{key}.bn1")
        add(f"{key}.conv_dw", (wide, 1, size, size), f"{key}.bn2")
        add(f"{key}.conv_pwl", (channels := out, wide, 1, 1), f"{key}.bn3")
        if squeezed:
            add(f"{key}.se.conv_reduce", (squeezed, wide, 1, 1))
            add(f"{key}.se.conv_expand", (wide, squeezed, 1, 1))
    return {name: tensor.astype(np.float32) for name, tensor in tensors.items()}


def forward(picture, tensors):
    """Up to the depthwise output of the last block."""

    def convolve(x, key, norm=None, stride=1):
        kernel = tensors[f"{key}.weight"]
        padded = np.pad(x, [(kernel.shape[2] // 2,) * 2] * 2 + [(0, 0)])
        patches = np.lib.stride_tricks.sliding_window_view(padded, kernel.shape[2:], (0, 1))[::stride, ::stride]
        x = np.einsum("yxcij,cmij->yxc" if key.endswith("dw") else "yxcij,ocij->yxo", patches, kernel)
        if not norm:
            return x + tensors[f"{key}.bias"]
        x = (x - tensors[f"{norm}.running_mean"]) / np.sqrt(tensors[f"{norm}.running_var"] + 1e-5)
        return x * tensors[f"{norm}.weight"] + tensors[f"{norm}.bias"]

    def activate(x, stage):
        return np.maximum(x, 0) if stage in (0, 1, 2) else x * np.clip(x + 3, 0, 6) / 6

    x = activate(convolve((picture / 255 - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225], "conv_stem", "bn1", 2), None)
    y = activate(convolve(x, "blocks.0.0.conv_dw", "blocks.0.0.bn1"), 0)
    x = x + convolve(y, "blocks.0.0.conv_pw", "blocks.0.0.bn2")
    for stage, number, _, _, squeezed, _ in BLOCKS[1:]:
        key, stride = f"blocks.{stage}.{number}", 2 if number == 0 and stage < 4 else 1
        y = activate(convolve(x, f"{key}.conv_pw", f"{key}.bn1"), stage)
        y = wide = activate(convolve(y, f"{key}.conv_dw", f"{key}.bn2", stride), stage)
        if squeezed:
            gate = np.maximum(convolve(y.mean(axis=(0, 1), keepdims=True), f"{key}.se.conv_reduce"), 0)
            y = y * np.clip(convolve(gate, f"{key}.se.conv_expand") + 3, 0, 6) / 6
        x = convolve(y, f"{key}.conv_pwl", f"{key}.bn3") + (x if number else 0)
    return wide
