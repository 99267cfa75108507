"""Writes events.csv, scores.npz and report.html for each video, under DIR/<video stem>/.

hockey-tf analyze --model=DIR --out=DIR VIDEO...
"""

import sys

from absl import flags

from hockey_tf.bin import launch

MODEL = launch.required_path("model", "A run, a SavedModel, or a folder that `export` wrote.")
OUT = launch.required_path("out", "The folder for the results.")
OVERWRITE = flags.DEFINE_boolean("overwrite", False, "Replace an events.csv even if somebody has corrected it.")


def main(videos: list[str]) -> int:
    launch.start_tensorflow()
    from hockey_tf.workflows.analyze import analyze

    results = analyze(MODEL.value, videos, OUT.value, overwrite=OVERWRITE.value)
    for result in results:
        if result.timeline is not None:
            print(f"{len(result.timeline)} event{'s' * (len(result.timeline) != 1)}: {result.report}")
        if result.problem:
            print(result.problem, file=sys.stderr)
    return int(any(result.problem for result in results))


if __name__ == "__main__":
    launch.run(main, takes_arguments=True)
