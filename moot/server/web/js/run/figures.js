// What stands beside the answer: how far to trust it, what it cost, and who disagreed.

import { h } from "../dom.js";
import { inline } from "../markdown.js";
import { counted, dollars, duration, listed, modelName, shareRead } from "../words.js";

const MOST_CAMPS = 3;

const figure = (name, value, ...notes) =>
  h(
    "div.figure",
    h("dt", name),
    h("dd.value", value),
    notes.filter(Boolean).map((it) => h("dd.muted", it)),
  );

export function figures(run) {
  const { status, stop_reason, position } = run.result;
  const hasPosition =
    position && !run.isWorkflow && (status === "decided" || stop_reason === "unsure");
  const shown = [
    hasPosition && chance(run),
    hasPosition && support(run),
    spread(run),
    position && coverage(run),
    cost(run),
  ].filter(Boolean);
  return shown.length > 0 && h("dl.figures", shown);
}

function chance({ result: { chance } }) {
  const roundedDown = `${Math.floor(chance * 1000) / 10}%`;
  return (
    chance !== null &&
    figure("Chance that it is right", roundedDown, "from this panel's record on labelled questions")
  );
}

function support(run) {
  const { support, tally, position } = run.result;
  const { drafts } = run.debates[0];
  if (drafts.length < 2) return figure("Support", "1 draft", "No second one to compare it with");
  // A run from before support was kept has only its last tally.
  const held =
    support === null
      ? (tally.find((it) => it.position === position)?.votes ?? 0)
      : Math.round(support * drafts.length);
  const models = new Set(drafts.map((it) => run.modelOf(it.sender))).size;
  const dots = h(
    `span.dots.${2 * held > drafts.length ? "accent" : "warn"}`,
    { "aria-hidden": true },
    drafts.map((_, n) => h(n < held ? "span.held" : "span")),
  );
  const from = models > 1 ? `Across ${models} models` : "All on one model";
  return figure(
    "Support",
    [`${held} of ${drafts.length}`, dots],
    support === null ? "members held it at the end" : "members chose it independently",
    from,
  );
}

function spread({ result: { spread } }) {
  const shown = (it) => it.toLocaleString("en", { maximumSignificantDigits: 15 });
  return (
    spread &&
    figure(
      "The members' numbers",
      `${shown(spread.low)} to ${shown(spread.high)}`,
      `with a median of ${shown(spread.median)}`,
    )
  );
}

function coverage({ result: { coverage } }) {
  return coverage !== null && figure("Attachments read", shareRead(coverage));
}

function cost(run) {
  const { calls, cost, seconds } = run.result.usage;
  const taken = [counted(calls, "call"), seconds >= 0.1 && duration(seconds)].filter(Boolean);
  const name = run.status === "paused" ? "Cost so far" : "Cost";
  return (
    calls > 0 &&
    figure(name, run.isPriced ? dollars(cost) : "Not recorded", taken.join(" · "), costDetails(run))
  );
}

function costDetails(run) {
  const { usage } = run.result;
  const tokens = (it) =>
    `${counted(it.input_tokens, "token")} in, ${it.output_tokens.toLocaleString("en")} out`;
  const byModel = Object.entries(usage.by_model).map(([model, it]) =>
    h(
      "p",
      h("strong", modelName(model)),
      ` ${dollars(it.cost)}`,
      h("br"),
      `${counted(it.calls, "call")}, ${tokens(it)}`,
    ),
  );
  return h(
    "details.spending",
    h("summary", "By model"),
    byModel.length ? byModel : h("p", tokens(usage)),
  );
}

/** The dissenters, by the position that the tally counts them under. */
export function camps(run) {
  const { dissent, tally } = run.result;
  const positionOf = (it) =>
    tally.find(({ members }) => members.includes(it.member))?.position ?? it.position;
  return [...Map.groupBy(dissent, positionOf)];
}

export function dissenters(run) {
  if (run.status !== "decided" || (run.debates[0].drafts.length < 2 && !run.result.dissent.length))
    return null;
  const all = camps(run);
  const rest = all.slice(MOST_CAMPS).flatMap(([, it]) => it).length;
  const camp = ([position, members]) =>
    h(
      "li",
      h("p.who", listed(members.map((it) => run.nameOf(it.member))), " held"),
      h("p.clamped", h("strong", inline(position))),
      h("p.clamped.muted", inline(members[0].reason)),
    );
  const onclick = () => {
    const heading = document.querySelector(".disputed h2");
    heading.scrollIntoView();
    heading.focus();
  };
  return h(
    "section.dissenters",
    h("h3", "Who disagreed"),
    all.length
      ? [
          h("ul", all.slice(0, MOST_CAMPS).map(camp)),
          h("button.link", { onclick }, rest ? `${rest} more, and both sides` : "Read both sides"),
        ]
      : h("p", "Nobody"),
  );
}
