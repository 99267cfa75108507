"""Chooses the arithmetic for training."""

from pathlib import Path

import tensorflow as tf

_BFLOAT16_CPU_FLAGS = {"avx512_bf16", "amx_bf16"}


def best_policy() -> str:
    """Mixed precision where the hardware has instructions for it. Elsewhere it is slower than float32."""
    if gpus := tf.config.list_physical_devices("GPU"):
        details = (tf.config.experimental.get_device_details(gpu) for gpu in gpus)
        return gpu_policy(min(each.get("compute_capability", (0, 0)) for each in details))
    cpu_info = Path("/proc/cpuinfo")
    return cpu_policy(cpu_info.read_text() if cpu_info.exists() else "")


def gpu_policy(compute_capability: tuple[int, int]) -> str:
    if compute_capability >= (8, 0):
        return "mixed_bfloat16"
    return "mixed_float16" if compute_capability >= (7, 0) else "float32"


def cpu_policy(cpu_info: str) -> str:
    return "mixed_bfloat16" if _BFLOAT16_CPU_FLAGS & set(cpu_info.split()) else "float32"
