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


def event_metrics(metrics: Mapping[str, Any]) -> str:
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
    if metrics["mistakes"]:
        lines += ["", "Most confident mistakes:"]
    for mistake in metrics["mistakes"][:_MISTAKES_SHOWN]:
        span = f"{times.clock(mistake['start_s'])} to {times.clock(mistake['end_s'])}"
        lines.append(
            f"  {mistake['game']}, {span}: {mistake['label']}, {mistake['kind']} ({mistake['confidence']:.2f})"
        )
    return "\n".join(lines)
