"""Draws each arm's accuracy beside its cost."""

from importlib.util import find_spec
from pathlib import Path

from moot.errors import InputError, missing_extra
from moot.evaluation.report import ARMS, EvalReport

FORMATS = (".png", ".svg", ".pdf")
_COLOURS = ("#9aa0a6", "#e8a33d", "#3367d6")


def check_chart(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Can't draw a chart as {path.name}. End it in {', '.join(FORMATS)}.")
    if not find_spec("matplotlib"):
        raise missing_extra("--chart", "chart")


def draw_chart(report: EvalReport, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 3.6), dpi=150, layout="constrained")
    accuracy, cost = figure.subplots(1, 2)
    scores = [report[arm] for arm in ARMS]
    errors = [[abs(it.interval[end] - it.accuracy) * 100 for it in scores] for end in (0, 1)]
    labels = [f"{arm}\n{report[arm].accuracy:.1%}" for arm in ARMS]
    heights = [it.accuracy * 100 for it in scores]
    accuracy.bar(labels, heights, yerr=errors, capsize=5, color=_COLOURS)
    accuracy.set(title="Accuracy, with 95% interval", ylabel="%", ylim=(0, 100))
    labels = [f"{arm}\n{report[arm].calls:.1f} calls" for arm in ARMS]
    cost.bar_label(cost.bar(labels, [it.tokens for it in scores], color=_COLOURS), fmt="{:,.0f}")
    cost.set(title="Tokens per question")
    cost.margins(y=0.1)
    for axes in (accuracy, cost):
        axes.spines[["top", "right"]].set_visible(False)
    title = f"{report.panel_name} on {report.model} (n = {report.questions:,})"
    figure.suptitle(title, parse_math=False)
    figure.savefig(path)
