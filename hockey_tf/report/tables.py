"""Metrics as text for a terminal."""

from collections.abc import Mapping, Sequence
from typing import Any

from hockey_tf.timeline import times

_MISTAKES_SHOWN = 5


def aligned(rows: Sequence[Sequence[str]]) -> str:
    """The first column to the left and the others to the right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])] for row in rows)
    return "\n".join("  ".join(cells).rstrip() for cells in lines)


def decimal(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"


def of_metrics(metrics: Mapping[str, Any]) -> str:
    return _player_metrics(metrics) if metrics["task"] == "players" else _event_metrics(metrics)


def _player_metrics(metrics: Mapping[str, Any]) -> str:
    joints = [["Joint", "PCKh", "PCK", "Frames"]]
    joints += [[n, decimal(f["pckh"]), decimal(f["pck"]), str(f["support"])] for n, f in metrics["joints"].items()]
    joints += [["All", decimal(metrics["pckh"]), decimal(metrics["pck"]), ""]]
    actions = [["Action", "Precision", "Recall", "Sequences"]]
    actions += [
        [n, decimal(f["precision"]), decimal(f["recall"]), str(f["support"])] for n, f in metrics["classes"].items()
    ]
    note = "PCKh is within half a head. PCK is within a quarter of a torso, and its All leaves out head and stick."
    return "\n\n".join(
        [metrics["source"], aligned(joints), note, aligned(actions), f"Accuracy {metrics['accuracy']:.3f}"]
    )


def _condensed(figures: Mapping[str, Any]) -> str:
    kept, dropped, saved = (
        "-" if figures[k] is None else f"{figures[k]:.1%}" for k in ("kept", "breaks_dropped", "time_saved")
    )
    text = f"A condensed video keeps {kept} of {' and '.join(figures['classes'])} and drops {dropped} of the rest"
    text += f", which saves {saved} of the time ({times.clock(figures['time_saved_s'])})."
    if "threshold" in figures:
        text += f"\nThat is with `cut --threshold={figures['threshold']}`, fitted on {figures['threshold_fitted_on']}."
    return text


def _event_metrics(metrics: Mapping[str, Any]) -> str:
    rows = [["Class", "Precision", "Recall", "F1", "F1, 95%", "AP", "Event P", "Event R", "Events", "Seconds"]]
    for name, figures in [*metrics["classes"].items(), ("Mean", metrics["mean"])]:
        interval = "{:.2f}-{:.2f}".format(*figures["f1_interval"]) if figures["f1_interval"] else "-"
        by_frame = [decimal(figures[key]) for key in ("precision", "recall", "f1")]
        others = [decimal(figures[key]) for key in ("average_precision", "event_precision", "event_recall")]
        support = [str(figures["support_events"]), f"{figures['support_s']:.1f}"] if "support" in figures else ["", ""]
        rows.append([name, *by_frame, interval, *others, *support])
    lines = [metrics["source"], "", aligned(rows), ""]
    lines.append(
        f"Event P and R pair events that start within {metrics['tolerance_s']:g} s. The rest is frame by frame."
    )
    if "condensed" in metrics:
        lines.append(_condensed(metrics["condensed"]))
    if metrics["mistakes"]:
        lines += ["", "Most confident mistakes:"]
    for mistake in metrics["mistakes"][:_MISTAKES_SHOWN]:
        span = f"{times.clock(mistake['start_s'])} to {times.clock(mistake['end_s'])}"
        lines.append(
            f"  {mistake['game']}, {span}: {mistake['label']}, {mistake['kind']} ({mistake['confidence']:.2f})"
        )
    return "\n".join(lines)


def markdown(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the header."""
    cells = [[cell.replace("|", "\\|") for cell in row] for row in [rows[0], ["---"] * len(rows[0]), *rows[1:]]]
    return "\n".join(f"| {' | '.join(row)} |" for row in cells)
