"""Draws each arm's accuracy beside its cost."""

from importlib.util import find_spec
from pathlib import Path

from moot.errors import InputError, missing_extra
from moot.evaluation.report import EvalReport
from moot.text import dollars

FORMATS = (".png", ".svg", ".pdf")
_COLOURS = {
    "single": "#9aa0a6",
    "vote": "#e8a33d",
    "jury": "#2e9e6b",
    "drafts": "#9db7ee",
    "panel": "#3367d6",
}


def check_chart(path: Path) -> None:
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Can't draw a chart as {path.name}. End it in {', '.join(FORMATS)}.")
    if not find_spec("matplotlib"):
        raise missing_extra("--chart", "chart")


def draw_chart(report: EvalReport, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.6), dpi=150, layout="constrained")
    accuracy, cost = figure.subplots(1, 2)
    colours = [_COLOURS[arm] for arm in report.arms]
    scores = [report[arm] for arm in report.arms]
    errors = [[abs(it.interval[end] - it.accuracy) * 100 for it in scores] for end in (0, 1)]
    labels = [f"{arm}\n{report[arm].accuracy:.1%}" for arm in report.arms]
    heights = [it.accuracy * 100 for it in scores]
    accuracy.bar(labels, heights, yerr=errors, capsize=5, color=colours)
    accuracy.set(title="Accuracy, with 95% interval", ylabel="%", ylim=(0, 100))
    labels = [f"{arm}\n{report[arm].calls:.1f} calls" for arm in report.arms]
    bars = cost.bar(labels, [it.tokens for it in scores], color=colours)
    prices = [f"{it.tokens:,.0f}" + (f"\n{dollars(it.cost)}" if it.cost else "") for it in scores]
    cost.bar_label(bars, prices, parse_math=False)
    cost.set(title="Tokens per question")
    cost.margins(y=0.2)
    for axes in (accuracy, cost):
        axes.spines[["top", "right"]].set_visible(False)
    title = f"{report.panel_name} on {report.model} (n = {report.questions:,})"
    figure.suptitle(title, parse_math=False)
    figure.savefig(path)
