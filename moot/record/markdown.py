"""A decision record in Markdown. Outside text is escaped, so it can't add links or HTML."""

import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from moot.protocol.transcript import SeatEntry, read
from moot.record.words import cost, how, reasons, sections, trust
from moot.result import Result
from moot.text import one_line, printable

_MARKUP = re.compile(r"([\\`*_\[\]<>|&#!~])")
_LOADS_OR_LINKS = re.compile(r"<\S|\]\s*[(:\[]")


def to_markdown(result: Result) -> str:
    blocks = _format_1(result) if result.is_format_1 else _record(result)
    return printable("\n\n".join(filter(None, blocks))).strip() + "\n"


def _record(result: Result) -> Iterator[str]:
    from moot.record.inert import as_body, as_line

    def bullets(lines: Iterable[str]) -> str:
        return "\n".join(f"- {as_line(line)}" for line in lines)

    title = result.title or one_line(result.position or result.question, 100)
    if result.requirement and not result.requirement.met:
        title = f"Not passed: {title}"
    basis = result.partial_basis()
    yield f"# {as_line(f'{title} ({basis})' if basis else title)}"
    yield f"**{as_line(result.requirement.as_text())}**" if result.requirement else ""
    began = [datetime.fromisoformat(it.timestamp).astimezone() for it in result.transcript[:1]]
    date = [f"Date: {it:%Y-%m-%d %H:%M} UTC{it.isoformat()[-6:]}" for it in began]
    yield bullets([*date, f"Status: {how(result)} {trust(result)}"])
    yield from ("## Question", as_body(result.question))
    for label, names in (("Options", result.options), ("Attachments", result.attachments)):
        yield f"{label}:\n\n{bullets(names)}" if names else ""
    yield "## Decision"
    if result.position and not result.stages:
        yield f"**{as_line(result.position)}**"
        yield f"## Reasons\n\n{as_body(why)}" if (why := reasons(result)) else ""
    elif result.status != "decided":
        yield as_body(result.as_text())
    for stage in result.stages:
        if stage.deliverable:
            yield from (f"### {as_line(stage.name)}", as_body(stage.deliverable, top_level=4))
    about = [f"Run {result.run_id} of the `{result.panel}` panel: {cost(result)}"]
    ending = {"Findings in the answer": _stated(result), "Members": _members(result), "Cost": about}
    for title, lines in (sections(result) | ending).items():
        yield f"## {title}\n\n{bullets(lines)}" if lines else ""


def _stated(result: Result) -> list[str]:
    """Who made each, and on what evidence, but for those that are listed as blocking."""
    blocking = result.requirement.blocking if result.requirement else ()
    listed = [(it.quotes, {*it.members}) for it in blocking]
    return result.cited(
        point
        for point in result.points
        if point.in_answer
        and not any(point.quotes == quotes and who <= {*point.members} for quotes, who in listed)
    )


def _members(result: Result) -> list[str]:
    seats = (it for it in read(result.transcript) if isinstance(it, SeatEntry))
    return list(dict.fromkeys(f"{it.sender}: {it.role} ({it.model})" for it in seats))


def _format_1(result: Result) -> Iterator[str]:
    """Such a record may have been committed, so it still comes out letter for letter."""

    def escaped(text: str) -> str:
        return _MARKUP.sub(r"\\\1", one_line(text))

    def bullets(lines: Iterable[str]) -> str:
        return "\n".join(f"- {escaped(line)}" for line in lines)

    def quoted(text: str) -> str:
        if _LOADS_OR_LINKS.search(text):
            fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
            return f"{fence}text\n{text}\n{fence}"
        return "\n".join(f"> {line}".rstrip() for line in text.splitlines())

    facts = [f"Date: {result.transcript[0].timestamp[:10]}", f"Run: {result.run_id}"]
    facts += [f"Panel: {result.panel}", how(result)]
    if result.confidence is not None:
        facts.append(f"Mean stated confidence: {result.confidence:.0%}")
    yield from (f"# {escaped(one_line(result.question, 100))}", bullets([*facts, cost(result)]))
    yield from ("## Question", quoted(result.question), "## Decision")
    if result.position and not result.stages:
        yield from (f"**{escaped(result.position)}**", quoted(result.answer or ""))
    elif result.status != "decided":
        yield quoted(result.as_text())
    for stage in result.stages:
        if stage.deliverable:
            yield from (f"### {escaped(stage.name)}", quoted(stage.deliverable))
    for title, lines in (sections(result) | {"Members": _members(result)}).items():
        yield from (f"## {title}", bullets(lines))
