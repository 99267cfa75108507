"""Scores a run, or a file of predictions, against labels.

hockey-tf evaluate --run=DIR [--data=DIR]
hockey-tf evaluate --predictions=FILE --labels=FILE
"""

from absl import flags

from hockey_tf.bin import launch
from hockey_tf.errors import InputError

RUN = flags.DEFINE_string("run", None, "A finished run.")
DATA = flags.DEFINE_string("data", None, "Labelled videos or records. Default: the run's own test or validation split.")
PREDICTIONS = flags.DEFINE_string("predictions", None, "An events.csv or a scores.npz, to score with no model.")
LABELS = flags.DEFINE_string("labels", None, "The label file for --predictions.")
OUT = flags.DEFINE_string("out", None, "The folder for metrics.json, mistakes.csv and the plots. Default: the run.")
TOLERANCE_S = flags.DEFINE_float(
    "tolerance_s", 1, "How far a predicted event may start from a true one.", lower_bound=0
)
VIDEOS = flags.DEFINE_integer("videos", 0, "Draw true and predicted labels on this many of the videos.", lower_bound=0)


def main(_: list[str]) -> None:
    if DATA.value:
        launch.start_tensorflow()
    from hockey_tf.report import tables
    from hockey_tf.workflows.evaluate import evaluate, evaluate_predictions

    if RUN.value and not (PREDICTIONS.value or LABELS.value):
        metrics = evaluate(RUN.value, DATA.value, OUT.value, tolerance_s=TOLERANCE_S.value, videos=VIDEOS.value)
    elif PREDICTIONS.value and LABELS.value and not (RUN.value or DATA.value or VIDEOS.value):
        metrics = evaluate_predictions(PREDICTIONS.value, LABELS.value, OUT.value, tolerance_s=TOLERANCE_S.value)
    else:
        raise InputError("evaluate: give --run (with --data or --videos, if wanted), or --predictions and --labels.")
    print(tables.event_metrics(metrics))
    if folder := OUT.value or RUN.value:
        print(f"\nMetrics, mistakes{', videos' * bool(VIDEOS.value)} and plots are in {folder}")


if __name__ == "__main__":
    launch.run(main)
