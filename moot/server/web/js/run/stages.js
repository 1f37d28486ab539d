// A workflow's stages and gates. The chosen stage's debate is shown below them.

import { bullets, coded, disclosure, h, labelled, sync } from "../dom.js";
import { icon } from "../icons.js";
import { markdown } from "../markdown.js";
import { pill } from "../marks.js";
import { tabs } from "../tabs.js";
import { counted, ending, titled } from "../words.js";
import { how } from "./outcome.js";

export function stagesView(run, redraw) {
  const element = h("section.stages");
  let chosen = null;

  function choose(debate) {
    chosen = debate === run.debates.at(-1) ? null : debate;
    redraw();
  }

  /** Returns the debate that is shown: the newest, unless the user chose another. */
  function draw() {
    const debate = chosen ?? run.debates.findLast((it) => it.stage);
    const attempts = run.debates.filter((it) => it.stage && it.stage === debate?.stage);
    sync(element, [
      ["steps", [debate, run.status, ...run.stages.values()], () => steps(run, debate, choose)],
      debate && [
        "detail",
        [
          debate,
          debate.record,
          debate.ending,
          debate.deliverable,
          attempts.length,
          run.notes.length,
        ],
        () => detail(run, debate, attempts, choose),
      ],
    ]);
    return debate;
  }

  return { element, draw };
}

function steps(run, shown, choose) {
  return h(
    "ol.steps",
    { "aria-label": "Stages" },
    [...run.stages.values()].map((stage, index) => {
      const debate = run.debates.findLast((it) => it.stage === stage.name);
      const [tone, symbol, state] = standing(run, stage);
      const attributes = {
        disabled: !debate,
        "aria-pressed": stage.name === shown?.stage,
        "data-focus": stage.name,
        onclick: () => choose(debate),
      };
      return h(
        "li",
        h(
          `button.step.card.${tone}`,
          attributes,
          h("span.number", symbol ? icon(symbol) : String(index + 1)),
          h(
            "span",
            h("strong", titled(stage.name)),
            h("span.muted", state, stage.attempts > 1 && `, ${counted(stage.attempts, "attempt")}`),
          ),
        ),
      );
    }),
  );
}

function standing(run, { status, gate }) {
  if (status === "completed")
    return ["info", "check", !gate ? "Done" : gate.self_approved ? "Self-approved" : "Approved"];
  if (status === "failed") return ["bad", "close", "Failed"];
  if (status === "pending") return ["plain", null, "Not started"];
  if (run.status === "paused") return ["accent", "pause", "Paused"];
  return run.result ? ["plain", "stop", "Stopped"] : ["accent", null, "In progress"];
}

function detail(run, debate, attempts, choose) {
  const { record, deliverable, stage, attempt } = debate;
  const notes = run.notes.filter((it) => it.to_stage === stage && it.to_attempt <= attempt);
  if (!(record || deliverable || notes.length) && attempts.length === 1) return null;
  const { tone, name, symbol } = debate.ending ? ending(debate.ending) : {};
  return h(
    "div.stage.card.stack",
    h(
      "div.row",
      h("h2", titled(stage)),
      name && h("span", { title: how(debate.ending, run, debate) }, pill(tone, name, symbol)),
      attempts.length > 1 &&
        tabs("Attempts", attempts, debate, choose, (it) => `Attempt ${it.attempt}`),
    ),
    labelled(
      "Notes from a person",
      notes.map((it) => it.note),
    ),
    record?.gate && gateVerdict(run, record.gate),
    deliverable &&
      disclosure("details", "What this attempt delivered", () => markdown(deliverable)),
  );
}

function gateVerdict(run, { requirement, approver, approved, self_approved, reasons }) {
  const judge =
    approver === "moot"
      ? "an automatic check"
      : approver === "person"
        ? "a person"
        : run.nameOf(approver);
  const decision = self_approved ? "self-approved" : approved ? "approved" : "refused";
  return h(
    `div.banner.gate.${approved ? "info" : "bad"}`,
    h("strong", `Gate: ${decision} by ${judge}`),
    requirement && h("p", `Requirement: ${requirement}`),
    bullets(reasons.map(coded)),
  );
}
