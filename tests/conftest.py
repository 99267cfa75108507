import hypothesis
import pytest
import safetensors.numpy

import hockey_tf  # noqa: F401  It sets TensorFlow's environment, so it comes before any test's imports.
from tests import footage, mobilenet_reference

hypothesis.settings.register_profile("seeded", derandomize=True, database=None, deadline=None, max_examples=60)
hypothesis.settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    return footage.write_data_folder(tmp_path_factory.mktemp("data"))


@pytest.fixture(scope="session")
def backbone(tmp_path_factory):
    """A folder with a random MobileNetV3 in timm's layout, so that no test downloads anything."""
    tensors = mobilenet_reference.random_tensors()
    folder = tmp_path_factory.mktemp("backbone")
    safetensors.numpy.save_file(tensors, folder / "model.safetensors")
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
