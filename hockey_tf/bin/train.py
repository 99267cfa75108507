"""Prepares, trains, calibrates, evaluates and exports. Run again, it resumes.

hockey-tf train --data=DIR --run=DIR [--recipe=R] [--seed=N] [--epochs=N]
"""

from absl import flags

from hockey_tf.bin import launch, recipe_flags

DATA = launch.required_path("data", "A folder of labelled videos, or of records from `prepare`.")
RUN = launch.required_path("run", "The folder for the model, its logs and its scores.")
INIT = flags.DEFINE_string("init", None, "A finished run to start from, for a new rink or new classes.")
SETTINGS = recipe_flags.define()


def main(_: list[str]) -> None:
    settings = SETTINGS()
    launch.start_tensorflow()
    from hockey_tf.report import tables
    from hockey_tf.workflows.train import train

    print(tables.event_metrics(train(DATA.value, RUN.value, init=INIT.value, **settings)))
    print(f"\nNext: hockey-tf analyze --model={RUN.value} --out=DIR VIDEO")


if __name__ == "__main__":
    launch.run(main)
