import hypothesis
import numpy as np
import pytest
import safetensors.numpy

import hockey_tf  # noqa: F401  It sets TensorFlow's environment, so it comes before any test's imports.
from tests import footage

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return footage.write_data_folder(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """A folder with a random ResNet-18 in timm's layout, so that no test downloads anything."""
    rng, tensors = np.random.default_rng(0), {}

    def add(convolution, norm, shape):
        tensors[f"{convolution}.weight"] = rng.normal(0, np.prod(shape[1:]) ** -0.5, shape)
        for name, low, high in [("weight", 0.5, 1.5), ("bias", -0.2, 0.2), ("running_mean", -0.2, 0.2)]:
            tensors[f"{norm}.{name}"] = rng.uniform(low, high, shape[0])
        tensors[f"{norm}.running_var"] = rng.uniform(0.5, 1.5, shape[0])

    add("conv1", "bn1", (64, 3, 7, 7))
    for stage, (before, width) in enumerate([(64, 64), (64, 128), (128, 256)], start=1):
        for block, number in [(0, 1), (0, 2), (1, 1), (1, 2)]:
            inputs = before if (block, number) == (0, 1) else width
            add(f"layer{stage}.{block}.conv{number}", f"layer{stage}.{block}.bn{number}", (width, inputs, 3, 3))
        if stage > 1:
            add(f"layer{stage}.0.downsample.0", f"layer{stage}.0.downsample.1", (width, before, 1, 1))
    folder = tmp_path_factory.mktemp("backbone")
    safetensors.numpy.save_file({k: v.astype(np.float32) for k, v in tensors.items()}, folder / "model.safetensors")
    return folder


@pytest.fixture(scope="session")
def run(data, backbone, tmp_path_factory):
    """A finished run of the default recipe. Tests that change a run copy it first."""
    from hockey_tf.workflows.train import train

    folder = tmp_path_factory.mktemp("run")
    train(data, folder, backbone=str(backbone), epochs=30, batch_size=4, width=96, height=64)
    return folder


@pytest.fixture(scope="session")
def paper_run(data, tmp_path_factory):
    from hockey_tf.workflows.train import train

    folder = tmp_path_factory.mktemp("paper_run")
    train(data, folder, "events-paper", epochs=4, batch_size=8)
    return folder
