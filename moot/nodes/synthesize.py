"""The synthesize node: the winner's author writes the panel's answer, or the contenders revise."""

import re
from dataclasses import dataclass, replace
from functools import cached_property

from moot.asking.member import Fields
from moot.asking.members import MemberTask, ask_members
from moot.asking.node_context import NodeContext
from moot.guards import roles
from moot.panel import Member
from moot.prompts.composing import Assignment, Quote
from moot.prompts.proposals import (
    answer_form,
    blocking_quote,
    guidance,
    label_prefix,
    labelled,
    quoted,
    with_places,
)
from moot.protocol.deliberation import Deliberation
from moot.protocol.equality import values_differ
from moot.protocol.points import Source, credited, findings, proposals, stated_in
from moot.protocol.replies import CitedPoint, Revision, WriteUp
from moot.protocol.requirement import blocking_findings
from moot.protocol.steps import Ask
from moot.protocol.transcript import CritiqueEntry, Entry, PickEntry, SynthesisEntry
from moot.state import RunInput


async def synthesize(context: NodeContext, step: Ask) -> list[Entry]:
    writing = _Writing(context.given, context.run.at(step.turn).before(step.phase))
    tasks = [
        writing.write_up(it, step.position) if step.position else writing.revision(it)
        for it in map(context.run.panel.member, step.members)
    ]
    return await ask_members(context, step.turn, tasks)


@dataclass(frozen=True)
class _Writing:
    given: RunInput
    run: Deliberation

    @cached_property
    def authors(self) -> dict[str, str]:
        return labelled(label_prefix(self.run), self.run.shuffled(self.run.history[-1], "writing"))

    @cached_property
    def labels(self) -> dict[str, str]:
        return {author: label for label, author in self.authors.items()}

    @cached_property
    def critiques(self) -> dict[str, Source]:
        def relabelled(it: CritiqueEntry) -> str:
            """Each critic had labels of its own."""
            held = {old: self.run.position_of(wording) for old, wording in it.labels.items()}
            new = {old: self.labels[self.run.holders[at][0]] for old, at in held.items() if at}
            return re.sub(r"\bX+\d+\b", lambda found: new.get(found[0], found[0]), it.critique)

        said = self.run.shuffled(self.run.said(CritiqueEntry), "critiques")
        return labelled("C", (Source(it.sender, relabelled(it), False) for it in said))

    @cached_property
    def material(self) -> list[Quote]:
        run, found = self.run, findings(self.run)
        quotes = [quoted(f"proposal {it}", run.history[-1][by]) for it, by in self.authors.items()]
        quotes += [Quote(f"critique {id}", it.text) for id, it in self.critiques.items()]
        listed = {id: (it.text, it.quotes) for id, it in found.items()}
        quotes.append(Quote("findings", with_places(run, listed)))
        quotes += blocking_quote(run, labelled("B", blocking_findings(run.entries)))
        if run.open_questions and len(run.panel.drafters) > 1:
            quotes.append(Quote("open questions", "\n".join(run.open_questions)))
        quotes += [
            Quote("the decider's reason", it.reason) for it in run.said(PickEntry) if it.reason
        ]
        return [*quotes, *guidance(run)]

    def write_up(self, writer: Member, position: str) -> MemberTask:
        case = self.run.case_for(position)
        form = answer_form(self.given, self.run, writer, WriteUp, labels=[*self.authors])
        form = replace(
            form, kept_text=[it for it in form.required_text if it in case.main_response]
        )
        chosen = [Quote("the panel's conclusion", position)]
        notes = [f"The panel chose proposal {self.labels[case.sender]}."]
        return MemberTask(
            Assignment(writer, "write_up", form, self.material, chosen, notes),
            lambda reply, common: [self._entry(reply | {"position": position}, common)],
        )

    def revision(self, member: Member) -> MemberTask:
        run, is_alone = self.run, len(self.run.panel.drafters) == 1
        notes = [f"Your own proposal is {self.labels[member.name]}."]
        notes += [
            f"Proposal {label} is from the {run.panel.member(it).role}, whom you must consult."
            for label, it in self.authors.items()
            if it in member.must_consult
        ]
        if any(member.name in it.flagged for it in run.said(CritiqueEntry)):
            notes.append("Your proposal was flagged as out of role. If it was, correct that.")
        has_asked = member.asks_once and any(
            turn[member.name].questions_for_others for turn in run.history if member.name in turn
        )
        if has_asked:
            notes.append("You have asked your questions. Ask no more: state your assumptions.")
        # Taking over a proposal that is out of one's role would be a way round the role guard.
        adoptable = [
            self.labels[author]
            for author, it in run.proposals.items()
            if run.is_in_prose
            and not is_alone
            and not roles.violation(
                member, {"main_response": it.main_response}, run.panel.detectors
            )
        ]

        def record(reply: Fields, common: Fields) -> list[Entry]:
            if author := self.authors.get(reply.pop("adopt", None) or ""):
                taken = run.proposals[author]
                reply["main_response"] = reply["main_response"] or taken.main_response
                if author != member.name or not values_differ(reply["position"], taken.position):
                    reply["position"] = taken.position
                reply["adopt"] = None if author == member.name else author
            return [
                self._entry(reply | ({"questions_for_others": []} if has_asked else {}), common)
            ]

        form = answer_form(
            self.given,
            run,
            member,
            Revision,
            without=("points", "in_answer", "rejected") if is_alone else ("key_insights",),
            labels=[*self.authors],
            adoptable=sorted(adoptable),
        )
        return MemberTask(Assignment(member, "synthesize", form, self.material, (), notes), record)

    def _entry(self, reply: Fields, common: Fields) -> SynthesisEntry:
        """What the reply doesn't state is as it was in the writer's own proposal."""
        run = self.run
        carried = {"rationale", "key_insights", "confidence", "cannot_decide"}
        fields = run.proposals[common["sender"]].model_dump(include=carried) | reply
        if "points" in reply:
            cited = (CitedPoint(**it) for it in reply["points"])
            sources = findings(run) | self.critiques | proposals(run, self.authors)
            written = "\n".join([reply["main_response"], *reply["next_steps"]])
            stated = stated_in(written, reply["in_answer"], sources)
            fields["points"] = credited(cited, sources, stated)
            why = {self.authors.get(it["proposal"].upper()): it["why"] for it in reply["rejected"]}
            fields["rejected"] = [
                {"position": position, "reason": reason}
                for position, holders in run.holders.items()
                if (reason := next(filter(None, map(why.get, holders)), None))
            ]
        return SynthesisEntry(**fields, **common, next_action=next(iter(reply["next_steps"]), ""))
