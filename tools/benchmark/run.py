"""Times hockey_tf and a PyTorch peer side by side, and prints the speed tables of docs/results.md.

python3 -m venv peer && peer/bin/pip install torch decord numpy
python tools/benchmark/run.py --clips=DIR --out=DIR --peer_python=peer/bin/python [--jobs=analysis,cutting] [--commands]

DIR holds real 720p clips, which are looped into games. It needs Linux, the ffmpeg command and an idle machine.
"""

from pathlib import Path

from absl import flags

from hockey_tf.bin import launch

CLIPS = launch.required_path("clips", "A folder with 720p .mp4 files somewhere under it.")
OUT = launch.required_path("out", "For the games and models, which later runs use again.")
PEER_PYTHON = launch.required_path("peer_python", "A Python that has torch and decord.")
JOBS = flags.DEFINE_list("jobs", None, "Names from jobs.py. Default: all.")
COMMANDS = flags.DEFINE_boolean("commands", False, "Time every command on a small and a large input instead.")


def main(_: list[str]) -> None:
    launch.start_tensorflow()
    import commands
    import jobs
    from bench import Bench

    bench = Bench(Path(CLIPS.value), Path(OUT.value), PEER_PYTHON.value)
    bench.folder.mkdir(parents=True, exist_ok=True)
    if COMMANDS.value:
        commands.print_table(bench)
        return
    print("| Job | Ours | Against | Ratio | Goal |\n|---|---|---|---|---|")
    for name in JOBS.value or jobs.JOBS:
        for job, ours, theirs, goal in jobs.JOBS[name](bench):
            print(
                f"| {job} | {float(f'{ours:.4g}'):g} | {float(f'{theirs:.4g}'):g} | {ours / theirs:.2f} | {goal} |",
                flush=True,
            )
        bench.tidy()


if __name__ == "__main__":
    launch.run(main)
