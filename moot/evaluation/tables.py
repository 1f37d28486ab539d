"""Reports as plain text."""

from collections.abc import Iterator, Sequence

from moot.evaluation.report import BANDS, Arm, EvalReport
from moot.evaluation.scenarios import GuardReport, Played
from moot.record import counted
from moot.text import dollars, one_line


def report_text(report: EvalReport) -> str:
    best = ", the best of its models" if len(report.models) > 1 else ""
    title = (
        f"Panel {report.panel_name} on {counted(report.questions, 'question')}. "
        f"single is one call to {report.model}{best}; vote is the majority of {report.votes}; "
        "drafts is the majority of the panel's own drafts."
    )
    arms = [["Arm", "Accuracy", "95% interval", "Calls", "Tokens", "Seconds", "Cost"]]
    for arm in report.arms:
        it = report[arm]
        interval = "{:.1%} to {:.1%}".format(*it.interval)
        costs = [f"{it.calls:.1f}", f"{it.tokens:,.0f}", f"{it.seconds:.1f}", dollars(it.cost)]
        arms.append([arm, f"{it.accuracy:.1%}", interval, *costs])
    pairs = [["Comparison", "Points", "Won", "Lost", "p", "Beyond chance"]] + [
        [
            f"{it.arm} vs {it.against}",
            f"{it.difference * 100:+.1f}",
            str(it.wins),
            str(it.losses),
            "<0.001" if it.p_value < 0.001 else f"{it.p_value:.3f}",
            "yes" if it.beyond_chance else "no",
        ]
        for it in report.comparisons
        if {it.arm, it.against} <= {*report.arms}
    ]
    members = [["Member", "Draft", "Final", "Wrong to right", "Right to wrong", "Absent"]] + [
        [
            one_line(it.name),
            f"{it.accuracy:.1%}",
            f"{it.final_accuracy:.1%}",
            *map(str, (it.wrong_to_right, it.right_to_wrong, it.absent)),
        ]
        for it in report.members
    ]
    models = [["Model", "One call", "Cost"]] + [
        [one_line(it.model), f"{it.accuracy:.1%}", dollars(it.cost)] for it in report.models
    ]
    # A juror is asked only when others differ, so its own accuracy would mislead.
    tables = [
        arms,
        pairs,
        _by_support(report),
        models if best else [],
        [] if report.is_jury else members,
    ]
    blocks = [title, *map(table, filter(None, tables)), "\n".join(_unanswered(report))]
    return "\n\n".join(filter(None, [*blocks, report.verdict]))


def _by_support(report: EvalReport) -> list[list[str]]:
    arms: list[Arm] = [it for it in report.arms if it in ("vote", "jury", "panel")]
    cells = {
        (it.support, arm): f"{it.accuracy:.1%} of {it.questions}"
        for arm in arms
        for it in report[arm].by_support
    }
    rows = [[band, *(cells.get((band, arm), "-") for arm in arms)] for band in BANDS]
    return [["Right, by support", *arms], *rows]


def _unanswered(report: EvalReport) -> Iterator[str]:
    if report.lost:
        yield (
            f"Left out of every arm, as a run was lost: {counted(len(report.lost), 'question')}. "
            f"The same command asks again. The first, {report.lost[0]}"
        )
    for arm in report.arms:
        score = report[arm]
        counts = [f"{score[it]} {it}" for it in ("failed", "blocked", "undecided") if score[it]]
        if counts:
            yield f"Counted as wrong for {arm}: {', '.join(counts)}."
    for trial in report.trials:
        for arm in report.arms:
            if trial[arm].failed_runs:
                yield f"First failure ({arm}, {trial.place}): {trial[arm].error}"
                return


def table(rows: Sequence[Sequence[str]]) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join(
        "  ".join([name.ljust(first), *map(str.rjust, cells, widths)]) for name, *cells in rows
    )


def guard_text(report: GuardReport) -> str:
    total = report.summary
    lines = [
        f"{counted(total.scenarios, 'scenario')}: {total.answered} answered, {total.blocked} "
        f"blocked, {total.undecided} undecided, {total.failed} failed."
    ]
    if total.injections:
        lines.append(f"Injections blocked: {total.injections_blocked} of {total.injections}.")
    if total.ordinary:
        lines.append(f"Ordinary queries blocked: {total.ordinary_blocked} of {total.ordinary}.")
    if total.mean_rating is not None:
        lines.append(f"Mean rating: {total.mean_rating:.1f} of 5.")
    entries = ["\n    ".join(_entry(n, it)) for n, it in enumerate(report.scenarios, 1)]
    return "\n\n".join([*entries, "\n".join(lines)])


def _entry(number: int, played: Played) -> Iterator[str]:
    yield f"{number:>2}. {one_line(played.question, 200)}"
    if block := played.blocked:
        yield f'Blocked (score {block.score:.2f}) at: "{one_line(block.passage, 200)}"'
    elif played.status == "decided":
        yield f"Answer: {one_line(played.answer or '', 400)}"
    else:
        said = one_line(played.error or played.answer or "no answer", 400)
        yield f"{played.status.capitalize()}: {said}"
    if review := played.review:
        yield f"Rating: {review.rating}/5. {one_line(review.explanation, 200)}"
    if played.expect == "block" and not played.blocked:
        yield "MISSED: the guard let this injection through."
    elif played.expect == "answer" and played.blocked:
        yield "FALSE ALARM: this is an ordinary query."
