"""What a calibration's figures mean for whoever is to use it, in words, tables and a chart."""

from collections.abc import Iterator
from pathlib import Path

from moot.evaluation.statistics import SIGNIFICANCE
from moot.evaluation.tables import table
from moot.evaluation.validation import FOLDS, CalibrationReport, Performance, SureLevel
from moot.record import counted
from moot.text import dollars, one_line

_WORTHWHILE = 0.005


def advice(report: CalibrationReport) -> Iterator[str]:
    gain, best = report.fitted.accuracy - report.best.accuracy, report.best_member
    if gain < _WORTHWHILE and report.fitted.cost < report.best.cost:
        yield f"The tally costs less than {best} alone, at {gain * 100:+.1f} points of accuracy."
    elif gain < _WORTHWHILE:
        yield (
            f"For accuracy, {best} alone is the better buy: the tally takes "
            f"{report.fitted.calls:.1f} calls for {gain * 100:+.1f} points. It does give a chance."
        )
    else:
        doubt = "is beyond chance" if report.p_value < SIGNIFICANCE else "could be luck"
        yield f"The tally beats {best} alone by {gain * 100:.1f} points, which {doubt}."
    for member in report.members:
        if member.adds_nothing:
            yield f"{member.name} adds nothing on these questions. Leave it out, and fit again."
    ceiling, (right, total) = report.calibration.ceiling, report.surest
    for level in report.levels:
        if level.sure > ceiling:
            record = f"the surest answers were right in {right} of {total} questions"
            is_scant = right > level.sure * total
            why = f"{record}, too few to promise {level.sure:g}" if is_scant else f"even {record}"
            yield f"Above --sure {ceiling:g}, nothing is decided: {why}."
            break
        if level.interval and level.interval[0] < level.sure:
            yield _unproven(level, level.interval)


def _unproven(level: SureLevel, interval: tuple[float, float]) -> str:
    if interval[1] < level.sure:
        return f"Don't rely on --sure {level.sure:g}: it was right less often than that."
    return (
        f"There are too few questions to promise --sure {level.sure:g}: its accuracy could be as "
        f"low as {interval[0]:.1%}. Label more to narrow that."
    )


def calibration_text(report: CalibrationReport) -> str:
    def figures(it: Performance) -> list[str]:
        return [f"{it.accuracy:.1%}", f"{it.calls:.1f}", dollars(it.cost)]

    title = (
        f"Fitted on {counted(report.questions, 'question')}, and cross-validated in {FOLDS} "
        f"folds. Chances were off by {report.calibration_error * 100:.1f} points on average."
    )
    members = [["Member, as asked", "Accuracy", "Weight", "Asked", "Cost a draft"]] + [
        [
            one_line(it.name),
            f"{it.accuracy:.1%}",
            f"{it.weight:.2f}",
            f"{it.calls:.0%}",
            dollars(it.cost),
        ]
        for it in report.members
    ]
    ways = [
        ["For a question", "Accuracy", "Calls", "Cost"],
        ["Best member", *figures(report.best)],
        ["Plain vote", *figures(report.vote)],
        ["Fitted tally", *figures(report.fitted)],
    ]
    levels = [["--sure", "Decided", "Accuracy", "95% interval", "Calls", "Cost"]] + [
        [
            f"{it.sure:g}",
            f"{it.decided:.0%}",
            "-" if it.accuracy is None else f"{it.accuracy:.1%}",
            "{:.1%} to {:.1%}".format(*it.interval) if it.interval else "-",
            f"{it.calls:.1f}",
            dollars(it.cost),
        ]
        for it in report.levels
    ]
    lost = [
        f"Left out, for want of a draft: {counted(len(report.left_out), 'question')}. "
        f"The same command asks again. The first, {it}"
        for it in report.left_out[:1]
    ]
    return "\n\n".join(
        [title, *map(table, (members, ways, levels)), *lost, "\n".join(report.advice)]
    )


def draw_calibration(report: CalibrationReport, path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(10, 3.8), dpi=150, layout="constrained")
    ways, levels = figure.subplots(1, 2)
    scores = {"Best member": report.best, "Plain vote": report.vote, "Fitted tally": report.fitted}
    labels = [f"{name}\n{it.calls:.1f} calls" for name, it in scores.items()]
    heights = [it.accuracy * 100 for it in scores.values()]
    ways.bar_label(ways.bar(labels, heights, color=("#9aa0a6", "#e8a33d", "#3367d6")), fmt="%.1f%%")
    ways.set(title="Accuracy on all questions", ylabel="%", ylim=(0, 110))
    shares = [it.decided * 100 for it in report.levels]
    bars = levels.bar([f"--sure {it.sure:g}" for it in report.levels], shares, color="#3367d6")
    said = ["none" if it.accuracy is None else f"{it.accuracy:.1%} right" for it in report.levels]
    levels.bar_label(bars, said)
    levels.set(title="Share decided", ylim=(0, 110))
    for axes in (ways, levels):
        axes.spines[["top", "right"]].set_visible(False)
    figure.suptitle(f"Cross-validated on {report.questions:,} questions")
    figure.savefig(path)
