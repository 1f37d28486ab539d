"""Who is shown what. A large attachment is read for the drafts, and quoted from then on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from moot.documents import Attachment
from moot.evidence.fitting import Passage, View
from moot.evidence.parts import small_ones
from moot.panel import Member
from moot.protocol.deliberation import Deliberation
from moot.protocol.parts import Outcome, outcomes
from moot.protocol.transcript import Entry, Excerpt, ReadingEntry, evidence_in


def known_to(run: Deliberation, member: str, phase: str) -> Sequence[Entry]:
    """The entries whose evidence a member may see. Drafts are independent, so only its own."""
    if phase in ("read", "analyze"):
        return [it for it in run.entries if it.sender == member]
    return run.before(phase).entries


def is_shown_all(phase: str, seats: int) -> bool:
    """Whoever judges an answer needs its source, and so does a lone member who must mend it."""
    return phase in ("review", "gate") or (phase == "synthesize" and seats == 1)


def view_for(
    attachments: Sequence[Attachment], may_skim: bool, run: Deliberation, member: str, phase: str
) -> View:
    known, small = known_to(run, member, phase), small_ones(attachments)
    cited = [it for it in known if not isinstance(it, ReadingEntry)]
    if phase == "analyze":
        if parts := outcomes(run, member):
            notes = [*_passages(cited), *_notes(list(parts.values()))]
            return View(small, "leave_out", notes, is_partial=True)
        return View(attachments, "skim" if may_skim else "split", _passages(cited))
    passages = _passages([*cited, *known])
    if is_shown_all(phase, len(run.panel.drafters)):
        return View(attachments, "skim", passages)
    return View(small, "leave_out", passages, is_partial=len(small) < len(attachments))


def research_view(attachments: Sequence[Attachment], run: Deliberation, member: Member) -> View:
    """What its draft will be shown, less the large attachments if it can search those."""
    view = view_for(attachments, True, run, member.name, "analyze")
    if "documents" not in member.tools:
        return view
    return replace(view, documents=small_ones(attachments), if_too_long="leave_out")


def _passages(entries: Iterable[Entry]) -> list[Passage]:
    """Each once and without its finder's name, so that nothing tells how many rely on it."""
    found = enumerate(evidence_in(entries).values())
    return [Passage(order, _line(it), it.surroundings) for order, it in found]


def _notes(parts: Sequence[Outcome]) -> list[Passage]:
    ranked = [
        (need, f"Part {number} of {len(parts)}: {text}", surroundings)
        for number, outcome in enumerate(parts, 1)
        for need, text, surroundings in _notes_on(outcome)
    ]
    by_need = sorted(enumerate(ranked), key=lambda it: it[1][0])
    return [Passage(order, text, surroundings) for order, (_, text, surroundings) in by_need]


def _notes_on(outcome: Outcome) -> Iterator[tuple[float, str, str]]:
    """Lowest first: what blocks, each part's first finding, the summaries, and then the rest."""
    if not isinstance(outcome, ReadingEntry):
        yield -1, "not read, so you don't know what it says.", ""
        return
    if outcome.summary:
        yield 0.5, outcome.summary, ""
    quotes = evidence_in([outcome])
    for rank, it in enumerate(outcome.findings):
        need, text = (-1, f"(blocking) {it.text}") if it.blocking else (rank, it.text)
        if quote := quotes.get(it.quote or ""):
            yield need, f"{text}\n{_line(quote)}", quote.surroundings
        else:
            yield need, text, ""


def _line(excerpt: Excerpt) -> str:
    return f"From {excerpt.location}: {excerpt.text}"
