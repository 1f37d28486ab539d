// How a run ended, or why it stopped: the first thing on its page.

import { coded, folded, h, labelled } from "../dom.js";
import { icon } from "../icons.js";
import { inline, markdown } from "../markdown.js";
import { counted, ending, percent, titled } from "../words.js";
import { caveats } from "./caveats.js";
import { dissenters, figures } from "./figures.js";
import { point } from "./findings.js";
import { decisionForm, gateForm, retryForm } from "./replies.js";

const LONG_POSITION = 140;
const STOPS = {
  loop: "The panel was repeating itself.",
  max_turns: "The panel reached its cap on turns.",
  budget: "The panel's budget was spent.",
  cannot_decide: "Most members could not decide.",
  unsure: "The jury was not as sure as it was asked to be.",
  max_cost: "It reached the most that it may spend.",
  far_apart: "Most members' numbers were far apart.",
  no_quorum: "Too few of the members' models answered.",
};

/** How a deliberation ended, in a sentence or two. */
export function how({ status, decided_by, stop_reason }, run, debate) {
  const decider = debate.decider ? run.nameOf(debate.decider) : "the decider";
  const said = {
    consensus: "Every member holds this position.",
    vote:
      debate.count?.tally.length === 1
        ? "No member holds another position."
        : "The members differed, and this position won their vote.",
    single: "No other member drafted an answer.",
    review: "One member answered, and a reviewer accepted it.",
    decider: `${decider} picked it, on the panel's advice.`,
    human: "The panel handed the choice over.",
    forced: `The members could not agree, so ${decider} picked a position.`,
    rule: "The members could not agree, so the leading position was taken.",
    undecided: "The panel gives no decision.",
    paused: "The run waits for you, and costs nothing meanwhile.",
    blocked: "The guard stopped this before any model saw it.",
    failed: "The replies so far are kept, and resuming does not buy them again.",
    cancelled: "The run was stopped before it reached a decision.",
  }[decided_by ?? status];
  const parts = [said, STOPS[stop_reason]].filter(Boolean);
  return (status === "failed" ? parts.reverse() : parts).join(" ");
}

export function headline(run) {
  const { result } = run;
  if (run.isWorkflow && result.status === "decided") {
    const sentence = `${counted(result.stages.length, "stage")} completed.`;
    return { name: "Workflow complete", tone: "info", symbol: "check", sentence };
  }
  const { drafts } = run.debates[0];
  const isMinority =
    result.status === "decided" && result.support !== null && result.support <= 0.5;
  const few = isMinority
    ? ` Only ${Math.round(result.support * drafts.length)} of ${drafts.length} drafted it.`
    : "";
  return { ...ending(result), sentence: how(result, run, run.debates[0]) + few };
}

export function outcome(run, resume) {
  const { name, tone, symbol, sentence } = headline(run);
  const weaknesses = caveats(run);
  const isWeakened = weaknesses.length > 0 && run.status === "decided";
  const body =
    { paused, blocked, failed, cancelled }[run.status] ??
    (run.isWorkflow ? deliverables : decision);
  const aside = [figures(run), dissenters(run)].filter(Boolean);
  return h(
    `section.outcome.card.${isWeakened ? "warn" : tone}`,
    h(
      "header",
      h("h2", { tabindex: -1 }, icon(isWeakened ? "warning" : symbol), name),
      h(
        "p",
        sentence,
        run.result.requirement?.met &&
          ` The requirement “${run.result.requirement.option}” is met.`,
      ),
      weaknesses.length > 0 && folded(h("ul.caveats", weaknesses), "12rem"),
    ),
    h("div.columns", h("div.body", body(run, resume)), aside.length > 0 && h("div.rail", aside)),
  );
}

export const positionHeading = (text) =>
  h(text.length > LONG_POSITION ? "h3.position.long" : "h3.position", inline(text));

function structured(json) {
  // Its numbers stay as they were written, which JavaScript's own might not.
  const exact = (_, value, { source }) =>
    typeof value === "number" ? JSON.rawJSON(source) : value;
  const indented = JSON.stringify(JSON.parse(json, exact), null, 2);
  return h("div.prose.position.long", h("pre", { tabindex: 0 }, h("code", indented)));
}

function decision(run) {
  const { status, position, answer, reason, review, missing, ...result } = run.result;
  const isDecided = status === "decided";
  const isLeading = ["unsure", "far_apart"].includes(result.stop_reason) && Boolean(position);
  const blocking = result.requirement?.blocking ?? [];
  const body = isDecided || isLeading ? result.reasons : answer;
  const text = body && body !== position && markdown(body);
  return [
    isLeading && h("p.muted.leading", "The leading answer, which was not taken"),
    (isDecided || isLeading) &&
      (result.value instanceof Object ? structured(position) : positionHeading(position)),
    labelled(
      `What blocks “${result.requirement?.option}”`,
      blocking.length > 0 &&
        h(
          "ul.bullets",
          blocking.map((it) => point(run, it)),
        ),
    ),
    isDecided || isLeading
      ? text && h("div.answer", text)
      : labelled("The answer that was not accepted", text),
    labelled(
      "Support by field",
      Object.entries(result.field_support).map(([name, it]) => `${name}: ${percent(it)}`),
    ),
    labelled("What the panel is missing", missing.map(inline)),
    labelled("The decider's reason", reason && markdown(reason)),
    review && labelled(`Rated ${review.rating} of 5 by the reviewer`, markdown(review.explanation)),
    labelled("Next steps", result.next_steps.map(inline)),
    labelled(
      "Would change if",
      isDecided && result.would_change_if && inline(result.would_change_if),
    ),
    labelled(
      "Open questions",
      result.open_questions.filter((it) => !missing.includes(it)).map(inline),
    ),
  ];
}

const deliverable = (title, text) => h("section.deliverable", h("h3", title), markdown(text));

const deliverables = (run) =>
  run.result.stages.map((it) => deliverable(titled(it.name), it.deliverable));

/** Of a workflow that stopped short: the last that each stage delivered. */
function attempts(run) {
  return [...run.stages.values()].map(({ name, status }) => {
    const last = run.debates.findLast((it) => it.stage === name && it.deliverable);
    const state = status === "completed" ? "" : `: attempt ${last?.attempt}, not approved`;
    return last && deliverable(titled(name) + state, last.deliverable);
  });
}

function paused(run, resume) {
  const { pause } = run.result;
  return [
    h("h3.position.long", pause.question),
    pause.problem && h("p.alert", { role: "alert" }, coded(pause.problem)),
    (pause.kind === "gate" ? gateForm : decisionForm)(run, pause, resume),
  ];
}

const editLink = (run, kind = "") =>
  h(`a.button.${kind}`, { href: `#/runs/${run.id}/edit` }, "Edit and ask again");

function blocked(run) {
  const { others, ...first } = run.result.blocked;
  const passages = others.length ? "those passages" : "that passage";
  return [
    [first, ...others].map(({ source, passage }) =>
      labelled(
        `Reads as an order to the models, in: ${source}`,
        h("blockquote.verbatim", { dir: "auto" }, passage),
      ),
    ),
    h("p", `Reword or leave out ${passages}. Everything else that you gave is kept.`),
    h("div", editLink(run, "primary")),
  ];
}

function failed(run, resume) {
  const { error, stop_reason } = run.result;
  const advice = "Put right what is named above, or wait for the provider, and then resume.";
  return [
    h("p.verbatim", stop_reason === "no_quorum" ? advice : coded(error)),
    retryForm(run, resume, editLink(run)),
    attempts(run),
  ];
}

const cancelled = (run) => [h("div", editLink(run)), attempts(run)];
