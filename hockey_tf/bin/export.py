"""Writes a run as the next numbered SavedModel, from DIR/1, as TF Serving expects.

hockey-tf export --run=DIR --out=DIR
"""

from hockey_tf.bin import launch

RUN = launch.required_path("run", "A finished run.")
OUT = launch.required_path("out", "The folder that holds the model's versions.")


def main(_: list[str]) -> None:
    launch.start_tensorflow()
    from hockey_tf.workflows.export import export

    print(export(RUN.value, OUT.value))


if __name__ == "__main__":
    launch.run(main)
