"""Simulates games, trains on them and analyses a new one. It needs no data and no download.

hockey-tf demo --out=DIR
"""

from absl import flags

from hockey_tf.bin import launch

OUT = launch.required_path("out", "A new or empty folder.")
SEED = flags.DEFINE_integer("seed", 0, "Decides the games and the training.", lower_bound=0)


def main(_: list[str]) -> None:
    launch.start_tensorflow()
    from hockey_tf.report import tables
    from hockey_tf.workflows.demo import demo

    result = demo(OUT.value, seed=SEED.value)
    print(tables.event_metrics(result.metrics))
    print(f"\nMean F1 is {result.metrics['mean']['f1']:.2f}. The best constant guess gets {result.guessing_f1:.2f}.")
    print(f"Open the report in a browser:\n{result.report.absolute()}")


if __name__ == "__main__":
    launch.run(main)
