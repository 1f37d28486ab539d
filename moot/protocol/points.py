"""What the members found, and who is credited with it. No finding is lost."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass

from moot.protocol.deliberation import Deliberation
from moot.protocol.equality import fold
from moot.protocol.replies import CitedPoint
from moot.protocol.transcript import CritiqueEntry, DraftEntry
from moot.protocol.wording import distinct, is_alike, stems, words
from moot.result import Point

# A point rests on a source if this share of the shorter one's words is in the other. A whole
# draft has words in common with nearly anything, so more is asked of it.
LEAST_OVERLAP = 0.2
LEAST_OVERLAP_WITH_DRAFT = 0.6
LEAST_OVERLAP_WITH_ANSWER = 0.4


@dataclass(frozen=True)
class Source:
    """Something that a member said, which a point can cite."""

    member: str
    text: str
    is_finding: bool = True
    quotes: tuple[str, ...] = ()
    least_overlap: float = LEAST_OVERLAP


def findings(run: Deliberation) -> dict[str, Source]:
    """By id. A draft that lists no finding is one itself."""
    said: dict[str, list[str]] = {}
    for draft in run.every(DraftEntry):
        said[draft.sender] = [*draft.key_insights] or [draft.rationale or draft.main_response]
    for critique in run.every(CritiqueEntry):
        said.setdefault(critique.sender, []).extend(critique.key_insights)
    quotes: dict[tuple[str, str], list[str]] = {}
    for entry in (*run.every(DraftEntry), *run.every(CritiqueEntry)):
        for it in entry.findings:
            if it.quote:
                quotes.setdefault((entry.sender, fold(it.text).rstrip(".")), []).append(it.quote)
    sources = (
        Source(member, text, quotes=tuple(quotes.get((member, fold(text).rstrip(".")), ())))
        for member in said
        for text in distinct(said[member])
    )
    return {f"F{number}": it for number, it in enumerate(sources, 1)}


def proposals(run: Deliberation, authors: Mapping[str, str]) -> dict[str, Source]:
    """By label. Members often agree in their answers on what only one listed as a finding."""
    latest = run.history[-1]
    return {
        label: Source(it, latest[it].main_response, False, (), LEAST_OVERLAP_WITH_DRAFT)
        for label, it in authors.items()
    }


def stated_in(answer: str, ids: Iterable[str], sources: Mapping[str, Source]) -> set[Source]:
    """The findings that the writer says are in its answer, if the answer has their words too."""
    said = stems(answer)
    return {
        it
        for it in _named(ids, sources)
        if (own := stems(it.text)) and len(own & said) >= LEAST_OVERLAP_WITH_ANSWER * len(own)
    }


def credited(
    cited: Iterable[CitedPoint], sources: Mapping[str, Source], stated: Collection[Source] = ()
) -> list[Point]:
    """The writer's points that rest on what they cite, and then every finding that none covers."""
    points, covered = [], set()
    for point in cited:
        named = _named(point.sources, sources)
        if worded := [it for it in named if _rests_on(point.text, it)]:
            # Findings that quote one passage may say the same with no word in common.
            quotes = {quote for it in worded for quote in it.quotes}
            basis = [it for it in named if it in worded or quotes & {*it.quotes}]
            points.append(_point(point.text, basis, stated, point.disputed))
            covered |= {*basis}
    left: list[list[Source]] = []
    for source in (it for it in sources.values() if it.is_finding and it not in covered):
        if same := next((it for it in left if _is_same(it[0], source)), None):
            same.append(source)
        else:
            left.append([source])
    return [*points, *(_point(same[0].text, same, stated) for same in left)]


def _named(ids: Iterable[str], sources: Mapping[str, Source]) -> list[Source]:
    return [sources[id] for it in ids if (id := it.upper()) in sources]


def _is_same(one: Source, other: Source) -> bool:
    """Findings that read alike are still two, if they point at different passages."""
    is_apart = one.quotes and other.quotes and not {*one.quotes} & {*other.quotes}
    if is_apart and fold(one.text) != fold(other.text):
        return False
    return is_alike(one.text, other.text)


def _rests_on(point: str, source: Source) -> bool:
    ours, theirs = stems(point), stems(source.text)
    if not (ours and theirs):
        return bool({*words(point)} & {*words(source.text)})
    return len(ours & theirs) >= source.least_overlap * min(len(ours), len(theirs))


def _point(
    text: str, basis: Sequence[Source], stated: Collection[Source], is_disputed: bool = False
) -> Point:
    members = list(dict.fromkeys(it.member for it in basis))
    quotes = list(dict.fromkeys(quote for it in basis for quote in it.quotes))
    kind = "minority" if len(members) == 1 else "disputed" if is_disputed else "agreed"
    in_answer = not is_disputed and any(it in stated for it in basis)
    return Point(text=text, kind=kind, members=members, quotes=quotes, in_answer=in_answer)
