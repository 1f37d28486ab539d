// How a run ended, or why it stopped: the first thing on its page.

import { coded, folded, h, labelled } from "./dom.js";
import { askAgain } from "./home.js";
import { icon } from "./icons.js";
import { markdown } from "./markdown.js";
import { stance } from "./marks.js";
import { decisionForm, gateForm, retryForm } from "./replies.js";
import { counted, duration, percent, titled, verdict } from "./words.js";

const LONG_POSITION = 160;
const ANSWER_HEIGHT = "22rem";

export function headline(run) {
  const { result } = run;
  switch (result.status) {
    case "paused":
      return {
        name: "Your turn",
        tone: "accent",
        icon: "pause",
        how: "The run waits for you, and costs nothing meanwhile.",
      };
    case "blocked":
      return {
        name: "Blocked",
        tone: "bad",
        icon: "blocked",
        how: "The guard stopped this before any member saw it.",
      };
    case "failed":
      return {
        name: "Failed",
        tone: "bad",
        icon: "warning",
        how: "The replies so far are kept, so you can resume from here.",
      };
    case "cancelled":
      return {
        name: "Cancelled",
        tone: "plain",
        icon: "stop",
        how: "The run was stopped before it reached a decision.",
      };
  }
  if (!run.isWorkflow)
    return verdict(result, run.deciderOf(run.sittings[0]), run.sittings[0].hadBallots);
  const lastAttempts = new Map(run.sittings.map((it) => [it.stage, it]));
  const forced = [...lastAttempts.values()].filter(
    (it) => it.stage && ["forced", "rule"].includes(it.ending?.decided_by),
  );
  const caveat = forced.length
    ? ` The members did not agree in: ${forced.map((it) => it.stage).join(", ")}.`
    : "";
  const how = `${counted(result.stages.length, "stage")} completed.${caveat}`;
  return {
    name: "Workflow complete",
    how,
    ...(caveat ? { tone: "warn", icon: "warning" } : { tone: "info", icon: "check" }),
  };
}

export function outcome(run, resume) {
  const { name, tone, icon: symbol, how } = headline(run);
  const body =
    { paused, blocked, failed, cancelled }[run.status] ??
    (run.isWorkflow ? deliverables : decision);
  return h(
    `section.outcome.card.${tone}`,
    h("header", h("h2", icon(symbol), name), h("p", how)),
    h("div.body", body(run, resume), absences(run)),
    figures(run.result),
  );
}

function decision(run) {
  const { status, position, answer, reason, review, would_change_if, missing } = run.result;
  const isDecided = status === "decided";
  const writeUp = answer && folded(markdown(answer), ANSWER_HEIGHT);
  return [
    isDecided &&
      h(
        position.length > LONG_POSITION ? "h3.position.long" : "h3.position",
        stance(run.sittings[0].position(position), position),
      ),
    isDecided ? writeUp : labelled("The answer that was not accepted", writeUp),
    labelled("What the panel is missing", missing),
    labelled("The decider's reason", reason && markdown(reason)),
    review && labelled(`Rated ${review.rating} of 5 by the reviewer`, markdown(review.explanation)),
    labelled("Would change if", isDecided && would_change_if),
    labelled(
      "Not consulted, though the decider must",
      run.result.not_consulted.map((it) => run.nameOf(it)),
    ),
  ];
}

function deliverables(run) {
  return run.result.stages.map(({ name, deliverable }) =>
    h(
      "details.deliverable",
      h("summary", h("strong", titled(name)), " deliverable"),
      markdown(deliverable),
    ),
  );
}

function absences(run) {
  if (run.result.stop_reason === "no_quorum") return null; // The error names them.
  const byReason = Map.groupBy(run.result.absent, (it) => it.reason);
  const lines = [...byReason].map(([reason, absent]) =>
    h(
      "p",
      h("strong", `Absent: ${absent.map((it) => run.nameOf(it.member)).join(", ")}. `),
      coded(reason),
    ),
  );
  return lines.length > 0 && h("div.banner.warn.absences", lines);
}

function paused(run, resume) {
  const { pause } = run.result;
  const send = (reply) => resume({ reply, pause_id: pause.id });
  return [
    h("p.ask", pause.question),
    pause.problem && h("p.alert", { role: "alert" }, coded(pause.problem)),
    (pause.kind === "gate" ? gateForm : decisionForm)(run, pause, send),
  ];
}

function blocked(run) {
  const { source, passage } = run.result.blocked;
  return [
    labelled(
      `Flagged as a prompt injection, in: ${source}`,
      h("blockquote.verbatim", { dir: "auto" }, passage),
    ),
    cancelled(run),
  ];
}

function failed(run, resume) {
  const hasFailedStage = run.result.stages.some((stage) => stage.status === "failed");
  return [
    folded(h("p.verbatim", coded(run.result.error)), ANSWER_HEIGHT),
    retryForm(hasFailedStage, resume),
  ];
}

function cancelled(run) {
  return h("div", h("button.button", { onclick: () => askAgain(run) }, "Edit and ask again"));
}

function figures({ turns, confidence, usage }) {
  if (!usage.calls) return null;
  const shown = [
    turns > 0 && ["Turns", String(turns)],
    confidence !== null && ["Stated confidence", percent(confidence)],
    ["Model calls", usage.calls.toLocaleString("en")],
    [
      "Tokens in / out",
      `${usage.input_tokens.toLocaleString("en")} / ${usage.output_tokens.toLocaleString("en")}`,
    ],
    usage.seconds >= 0.1 && ["Time", duration(usage.seconds)],
  ];
  return h(
    "dl.figures",
    shown.filter(Boolean).map(([name, value]) => h("div", h("dt", name), h("dd", value))),
  );
}
