"""Converts your copy of a published PyTorch checkpoint, for `train --init`. Mind its non-commercial terms.

hockey-tf import-weights --network=openpose body_pose_model.pth openpose.npz
hockey-tf import-weights --network=liteflownet network-default.pytorch liteflownet.npz
"""

from absl import flags

from hockey_tf.bin import launch
from hockey_tf.errors import InputError
from hockey_tf.workflows.import_weights import NETWORKS, import_weights

NETWORK = flags.DEFINE_enum("network", None, NETWORKS, "Which network the file holds. Required.")


def main(paths: list[str]) -> None:
    if len(paths) != 2 or not NETWORK.value:
        raise InputError("import-weights: give --network, the checkpoint to read, and the file to write.")
    launch.start_tensorflow()
    print(f"Next: hockey-tf train --recipe=players-paper --init={import_weights(NETWORK.value, *paths)} ...")


if __name__ == "__main__":
    launch.run(main, takes_arguments=True)
