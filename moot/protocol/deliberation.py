"""Where a deliberation stands, read from its transcript: the only record there is."""

import random
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self, TypeVar

from moot.panel import Member, Panel
from moot.panel.limits import quorum_of
from moot.protocol import positions, values
from moot.protocol.calibration import chances
from moot.protocol.phases import ORDER
from moot.protocol.transcript import (
    AbsenceEntry,
    BallotEntry,
    CallEntry,
    CritiqueEntry,
    DraftEntry,
    Entry,
    ProposalEntry,
    SynthesisEntry,
)
from moot.protocol.voting import Ranks, Tally
from moot.protocol.wording import distinct, is_rewording, is_small_talk

E = TypeVar("E", bound=Entry)
T = TypeVar("T")

MOST_PROPOSALS_SHOWN = 8


@dataclass(frozen=True)
class Deliberation:
    panel: Panel
    question: str
    options: Sequence[str]
    seed: str
    has_person: bool
    """Whether a person decides in the decider's place."""
    entries: Sequence[Entry]
    turn: int
    require: str | None = None
    """The option that the asker requires."""
    answer_type: dict[str, Any] | None = None
    """A JSON Schema. With one, each position is a value as JSON text."""

    def after(self, entries: Iterable[Entry]) -> Self:
        entries = [*self.entries, *entries]
        return replace(self, entries=entries, turn=max([self.turn, *(it.turn for it in entries)]))

    def before(self, phase: str) -> Self:
        """As things stood when this turn's `phase` began, though it may since have been resumed."""
        moment = (self.turn, ORDER[phase])
        earlier = [it for it in self.entries if (it.turn, ORDER[it.phase]) < moment]
        return self if len(earlier) == len(self.entries) else replace(self, entries=earlier)

    def at(self, turn: int) -> Self:
        return replace(self, turn=turn, entries=[it for it in self.entries if it.turn <= turn])

    def without_ballots_of(self, members: Iterable[Member]) -> Self:
        names = {it.name for it in members}
        kept = [
            it for it in self.entries if not (isinstance(it, BallotEntry) and it.sender in names)
        ]
        return replace(self, entries=kept)

    def every(self, kind: type[E]) -> list[E]:
        return [it for it in self.entries if isinstance(it, kind)]

    def said(self, kind: type[E], phase: str | None = None) -> list[E]:
        """This turn's entries of a kind."""
        return [it for it in self.every(kind) if it.turn == self.turn and phase in (None, it.phase)]

    def unheard(self, phase: str, members: Iterable[Member]) -> list[str]:
        """Those who have neither replied in this turn's `phase` nor failed to."""
        calls = self.said(CallEntry, phase)
        heard = {it.sender for it in calls if not (isinstance(it, AbsenceEntry) and it.retried)}
        return [it.name for it in members if it.name not in heard]

    def present(self, members: Iterable[Member | None]) -> list[Member]:
        """Those of `members` whose model has not failed for good."""
        gone = {it.sender for it in self.every(AbsenceEntry) if it.lasting}
        return [member for member in members if member and member.name not in gone]

    def shuffled(self, items: Iterable[T], *seed: object) -> list[T]:
        """In an order that a resumed run draws again."""
        items = list(items)
        return random.Random(f"{self.seed}{self.turn}{seed}").sample(items, len(items))

    @cached_property
    def seats(self) -> list[Member]:
        """Those who count in the quorum and the tally: in a jury, only those asked to draft."""
        drafters = self.panel.drafters
        unasked = self.at(0).unheard("analyze", drafters) if self.panel.jury else ()
        return [it for it in drafters if it.name not in unasked]

    @property
    def is_in_prose(self) -> bool:
        """Whether members word their own positions, so that two wordings may be one."""
        return not (self.options or self.answer_type)

    @property
    def quorum(self) -> int:
        return quorum_of(len(self.seats), self.panel.limits.quorum)

    @cached_property
    def drafted(self) -> dict[str, str | None]:
        """Each seat's position before any discussion, or None if it gave none."""
        start = self.at(0) if self.turn else self
        held = {name: position for position, camp in start.holders.items() for name in camp}
        return {it.name: held.get(it.name) for it in self.seats}

    @cached_property
    def chances(self) -> dict[str, float]:
        """By position, the likeliest first. They rest on the drafts, and need a calibration."""
        if not (calibration := self.panel.calibration):
            return {}
        found: dict[str, float] = {}
        for wording, chance in chances(calibration, self.drafted, len(self.options)).items():
            if position := self.position_of(wording):
                found.setdefault(position, chance)
        return found

    @cached_property
    def history(self) -> list[dict[str, ProposalEntry]]:
        """Each seat's proposal at the end of each turn. An absent member's last one stands."""
        turns: list[dict[str, ProposalEntry]] = []
        standing: dict[str, ProposalEntry] = {}
        drafts = (f"{it.position} {it.main_response}" for it in self.every(DraftEntry))
        subject = [self.question, *drafts]
        for turn in range(self.turn + 1):
            fresh = [it for it in self.every(ProposalEntry) if it.turn == turn]
            revisions = [it for it in fresh if it.phase == "synthesize"]
            # A round of thanks must not take the place of the proposals.
            if self.is_in_prose and is_small_talk(subject, standing, revisions):
                fresh = [it for it in fresh if it.phase != "synthesize"]
            standing |= {it.sender: it for it in fresh}
            seats = (it.name for it in self.panel.drafters)
            turns.append({name: standing[name] for name in seats if name in standing})
        return turns

    @cached_property
    def proposals(self) -> dict[str, ProposalEntry]:
        """The current proposals, by member. Whoever cannot decide has none."""
        return {name: it for name, it in self.history[-1].items() if not it.cannot_decide}

    @cached_property
    def groups(self) -> positions.Groups:
        if self.options:  # They are distinct, even where they read as one number.
            return {option: number for number, option in enumerate(self.options)}
        wordings = (it.position for it in self.every(ProposalEntry) if not it.cannot_decide)
        if self.answer_type:
            numbers: dict[str, int] = {}
            return {it: numbers.setdefault(values.identity(it), len(numbers)) for it in wordings}
        return positions.grouped(wordings, self.every(CritiqueEntry))

    @cached_property
    def holders(self) -> dict[str, list[str]]:
        """The seats that hold each position. The first is its author, and gives its wording."""

        def precedence(it: ProposalEntry) -> tuple[int, int, bool]:
            draft = self.history[0].get(it.sender)
            has_moved = not draft or self.groups.get(draft.position) != self.groups[it.position]
            return -it.turn, -ORDER[it.phase], has_moved

        camps: dict[int, list[ProposalEntry]] = {}
        for proposal in self.proposals.values():
            camps.setdefault(self.groups[proposal.position], []).append(proposal)
        ordered = (sorted(camp, key=precedence) for camp in camps.values())
        return {camp[0].position: [it.sender for it in camp] for camp in ordered}

    @cached_property
    def _held(self) -> dict[int, str]:
        return {self.groups[position]: position for position in self.holders}

    def position_of(self, wording: str) -> str | None:
        """The position that a wording stands for, if anyone still holds it."""
        return self._held.get(self.groups.get(wording, -1))

    def case_for(self, position: str) -> ProposalEntry:
        return self.proposals[self.holders[position][0]]

    def writer_for(self, position: str) -> list[Member]:
        """The first of its holders that can still be asked, if any can."""
        return self.present(map(self.panel.member, self.holders[position]))[:1]

    def shown_to(self, critic: Member) -> list[str]:
        """The positions that a critic reads, in its own order. Each is read about as often."""
        deck = self.shuffled(self.holders)
        start = self.panel.members.index(critic) * len(deck) // len(self.panel.members)
        return self.shuffled([*deck[start:], *deck[:start]][:MOST_PROPOSALS_SHOWN], critic.name)

    @cached_property
    def finalists(self) -> list[str]:
        """After this turn's revisions: the positions that the contenders' camps now hold."""
        asked = {it.sender for it in self.said(CallEntry, "synthesize")}
        camps = self.before("synthesize").holders.values() if asked else ()
        members = {name for camp in camps if asked & {*camp} for name in camp}
        return [position for position, camp in self.holders.items() if members & {*camp}]

    @cached_property
    def typed_answers(self) -> list[str]:
        """Each seat's position, if the answer has a type."""
        held = (self.position_of(it.position) for it in self.proposals.values())
        return [*filter(None, held)] if self.answer_type else []

    @cached_property
    def tally(self) -> Tally:
        drafts, ballots = self.every(DraftEntry), dict[str, list[Ranks]]()
        held = Counter(self.position_of(it.position) for it in drafts if not it.cannot_decide)
        for ballot in reversed(self.said(BallotEntry)):
            # What was shown and left unranked comes last.
            places = dict.fromkeys(ballot.labels.values(), len(ballot.ranking))
            places |= {wording: place for place, wording in enumerate(ballot.ranking)}
            ranks: dict[str, int] = {}
            for wording in sorted(places, key=places.__getitem__):
                if position := self.position_of(wording):
                    ranks.setdefault(position, places[wording])
            ballots.setdefault(ballot.sender, []).append(ranks)
        return Tally(
            self.holders,
            {position: held[position] for position in self.holders},
            len(drafts),
            len(self.seats),
            self.panel.limits.agreement,
            ballots,
            self.finalists,
            values.ranking(self.typed_answers) or ([] if self.turn else [*self.chances]),
            self.chances,
        )

    @property
    def is_unanimous(self) -> bool:
        return len(self.holders) == 1 and len(self.proposals) == len(self.panel.drafters)

    @property
    def is_looping(self) -> bool:
        """Whether the members' positions have been like this `loop_threshold` times."""
        *earlier, now = (
            {name: it.position for name, it in proposals.items() if not it.cannot_decide}
            for proposals in self.history
        )

        def is_repeated(then: dict[str, str]) -> bool:
            if self.options or then.keys() != now.keys():
                return then == now
            # Joining another member's camp is progress, however alike the two positions read.
            has_joined = len({self.groups[it] for it in then.values()}) > len(self.holders)
            return not has_joined and all(is_rewording(then[name], now[name]) for name in now)

        return 1 + sum(map(is_repeated, earlier)) >= self.panel.limits.loop_threshold

    @property
    def open_questions(self) -> list[str]:
        return distinct(it for one in self.history[-1].values() for it in one.questions_for_others)

    def write_up_of(self, position: str) -> SynthesisEntry | None:
        """The panel's answer for a position, if one was written in this turn."""
        case = self.case_for(position)
        return case if isinstance(case, SynthesisEntry) and case.turn == self.turn else None
