// Everything that weakens a decision. It all goes in the banner.

import { coded, h } from "../dom.js";
import { listed, shareRead, titled } from "../words.js";

// Where the result's notes name members. Elsewhere, a name may be only a word.
const OPENING_WORD = /^\S+/;
const CLOSING_LIST = /[^\s,]+(?=(?:, [^\s,]+)*\.$)/g;

const line = (lead, ...rest) => h("li", h("strong", lead), " ", rest);

export function caveats(run) {
  const {
    not_consulted,
    violations,
    trusted_input,
    tied,
    stages,
    coverage,
    unverified,
    requirement,
  } = run.result;
  const names = (members) => listed([...new Set(members)].map(run.nameOf));
  const entries = run.debates.flatMap((it) => it.entries);
  const absences = Map.groupBy(
    entries.filter((it) => it.kind === "absence" && !it.part),
    (it) => `${it.phase} ${it.absent}`,
  );
  const omissions = Map.groupBy(
    entries.flatMap(({ sender, phase, omitted = [] }) =>
      omitted.map((note) => ({ sender, phase, note })),
    ),
    (it) => it.note,
  );
  const unread = Map.groupBy(
    entries.filter((it) => it.kind === "absence" && it.part),
    (it) => it.absent,
  );
  const named = (note, where) =>
    note.replace(where, (it) => (run.seats.has(it) ? run.nameOf(it) : it));
  const flagged = violations.filter((it) => it.outcome === "flagged");
  const stagesThat = (holds) => listed(stages.filter(holds).map((it) => titled(it.name)));
  const forced = stagesThat((it) => ["forced", "rule"].includes(it.decision?.decided_by));
  const selfApproved = stagesThat((it) => it.gate?.self_approved);
  return [
    requirement?.met === false &&
      ["decided", "undecided"].includes(run.status) &&
      line(
        `The requirement “${requirement.option}” is not met.`,
        requirement.reasons.map((it) => named(it, CLOSING_LIST)).join(" "),
      ),
    coverage !== null &&
      coverage < 1 &&
      line(`The panel read only ${shareRead(coverage)} of the attachments.`),
    ...[...unread].map(([why, same]) =>
      line(`${names(same.map((it) => it.sender))} could not read some parts.`, coded(why)),
    ),
    ...unverified.map((it) => line("Not verified:", named(it, OPENING_WORD))),
    ...[...absences.values()].map((same) => {
      const members = same.map((it) => it.sender);
      const models = listed([...new Set(members.map(run.modelOf))]);
      return line(
        `Absent while ${run.titles[same[0].phase].toLowerCase()}: ${names(members)}.`,
        `${models}: `,
        coded(same[0].absent),
      );
    }),
    ...[...omissions].map(([note, same]) => {
      const where = same[0].phase === "research" ? "In the research of" : "Not shown to";
      return line(`${where} ${names(same.map((it) => it.sender))}:`, coded(note));
    }),
    ...run.omitted.map((note) => line("Not shown to the panel:", note)),
    tied && line("A tie was drawn by lot."),
    not_consulted.length &&
      line(`The decider did not hear ${names(not_consulted)},`, "whom it must consult."),
    flagged.length &&
      line(`${names(flagged.map((it) => it.member))} seemed out of role`, "to a critic."),
    forced && line(`The members did not agree in: ${forced}.`),
    selfApproved && line(`Approved by its own author: ${selfApproved}.`),
    trusted_input && line("The input was trusted,", "not screened by the guard."),
  ].filter(Boolean);
}
