// What the members found: what was disputed, what was agreed, and what only one of them saw.

import { folded, h, labelled } from "../dom.js";
import { icon } from "../icons.js";
import { inline, markdown } from "../markdown.js";
import { pill } from "../marks.js";
import { listed } from "../words.js";
import { claim, excerpt } from "./evidence.js";
import { camps } from "./figures.js";

export function findings(run) {
  const { points, insights, stages } = run.result;
  // First what the reader has not just read.
  const sorted = points.toSorted((one, other) => one.in_answer - other.in_answer);
  const ofKind = (kind) => sorted.filter((it) => it.kind === kind).map((it) => point(run, it));
  const unattributed = points.length || stages.length ? [] : insights;
  const groups = [
    group("agreed.good", "check", "Agreed", ofKind("agreed")),
    group("disputed.warn", "split", "Disputed", [...rivals(run), ...ofKind("disputed")]),
    group("minority.info", "person", "Seen by one member", ofKind("minority")),
    group(
      "plain",
      "list",
      "Insights",
      unattributed.map((it) => h("li", inline(it))),
    ),
    group("plain", "quote", "Other evidence", otherEvidence(run), (it) => folded(it, "14rem")),
  ].filter(Boolean);
  return groups.length > 0 && h("div.findings.card", groups);
}

const group = (classes, symbol, title, items, wrapped = (it) => it) =>
  items.length > 0 &&
  h(
    `section.${classes}`,
    h("h2", { tabindex: -1 }, icon(symbol), title),
    wrapped(h("ul.found", items)),
  );

export function point(run, { text, members, quotes, in_answer }) {
  const names = members.map(run.nameOf);
  const about = [
    h("span", { title: names.join(", ") }, listed(names)),
    in_answer && pill("plain", "In the answer"),
  ];
  return h("li", claim(run, inline(text), quotes, about));
}

/** What no point shows, but for the passages that were only noted while reading. */
function otherEvidence(run) {
  const { points, requirement } = run.result;
  const shown = new Set([...points, ...(requirement?.blocking ?? [])].flatMap((it) => it.quotes));
  const used = run.debates.flatMap((it) => it.entries).filter((it) => it.kind !== "reading");
  const ids = new Set(used.flatMap((it) => it.evidence ?? []).map((it) => it.id));
  return [...ids]
    .filter((it) => !shown.has(it))
    .map((it) => h("li", excerpt(run.evidence.get(it))));
}

/** Each position that lost, with its holders' reasons and the panel's. */
function rivals(run) {
  const { rejected } = run.result;
  const held = new Map(camps(run));
  const debate = run.debates[0];
  const isSame = (one, other) => one === other || debate.position(one) === debate.position(other);
  for (const { position } of rejected)
    if (![...held.keys()].some((it) => isSame(it, position))) held.set(position, []);
  return [...held].map(([position, members]) => {
    const reasons = [...Map.groupBy(members, (it) => it.reason)].map(([reason, same]) =>
      labelled(`For it: ${listed(same.map((it) => run.nameOf(it.member)))}`, markdown(reason)),
    );
    const against = rejected.find((it) => isSame(it.position, position));
    return h(
      "li.rival",
      h("p", h("strong", inline(position))),
      h(
        "div.sides",
        reasons.length > 0 && folded(h("div.stack", reasons), "12rem"),
        labelled("Why it lost", against && markdown(against.reason)),
      ),
    );
  });
}
