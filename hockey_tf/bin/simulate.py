"""Writes a labelled data folder of simulated games.

hockey-tf simulate --task=events --out=DIR
"""

from absl import flags

from hockey_tf.bin import launch

OUT = launch.required_path("out", "A new or empty folder.")
TASK = flags.DEFINE_enum("task", "events", ["events"], "What to simulate.")
GAMES = flags.DEFINE_integer("games", 10, "How many games.", lower_bound=1)
DURATION_S = flags.DEFINE_float("duration_s", 180, "Seconds a game. 180 hold nearly every class.", lower_bound=1)
SEED = flags.DEFINE_integer("seed", 0, "Decides the games.", lower_bound=0)


def main(_: list[str]) -> None:
    from hockey_tf.workflows.simulate import simulate

    print(simulate(OUT.value, TASK.value, games=GAMES.value, duration_s=DURATION_S.value, seed=SEED.value))


if __name__ == "__main__":
    launch.run(main)
