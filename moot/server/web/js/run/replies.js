// The forms with which a person sets a paused or failed run going again.

import { disclosure, h, labelled, submitting } from "../dom.js";
import { draft as draftNamed, draftsUnder } from "../drafts.js";
import { inline, markdown } from "../markdown.js";
import { listed } from "../words.js";

const takesNote = (run) =>
  run.status === "failed" && run.result.stages.some((it) => it.status === "failed");

/** The draft of the reply that the run awaits. A refused reply brings back the same one. */
function awaited(run) {
  const pause = run.result?.pause;
  if (!pause) return takesNote(run) ? draftNamed(`${run.id}/reply/note`) : null;
  const { attempt, count } = run.lastDebateOf(pause.stage);
  return draftNamed([run.id, "reply", pause.kind, pause.stage, attempt, count?.turn].join("/"));
}

/** Once a run has stopped again, drops the replies that it took and keeps those it refused. */
export function settleReplies(run) {
  for (const draft of draftsUnder(`${run.id}/reply/`).filter((it) => it.fields.isSent)) {
    const isNoted = run.notes.some((it) => it.note === draft.fields.text?.trim());
    const isRefused =
      draft === awaited(run) && (run.result.pause ? run.result.pause.problem : !isNoted);
    if (isRefused) draft.set({ isSent: false });
    else draft.clear();
  }
}

/** What was typed for a question that is no longer open. */
export const unusedReplies = (run) =>
  draftsUnder(`${run.id}/reply/`).filter(
    (it) => it.fields.text && !it.fields.isSent && it !== awaited(run),
  );

function replyBox(run, placeholder) {
  const draft = awaited(run);
  const oninput = (event) => draft.set({ text: event.target.value });
  return h("textarea", { placeholder, dir: "auto", oninput }, draft.fields.text);
}

/** `replies` maps each button's value to a function that gives the reply. */
function replyForm(run, resume, replies, ...content) {
  const [draft, pause_id] = [awaited(run), run.result.pause?.id];
  const alert = h("p.alert", { role: "alert" });
  const form = h("form.stack.reply", content, alert);
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submitting(form, alert, () =>
      resume({ reply: replies[event.submitter.value](), pause_id }, () =>
        draft?.set({ isSent: true }),
      ),
    );
  });
  return form;
}

function needed(value, advice) {
  if (!value.trim()) throw new Error(advice);
  return value.trim();
}

export function decisionForm(run, pause, resume) {
  const choices = pause.choices.map(({ number, position, answer, members }) =>
    h(
      "div.option.card",
      h(
        "label.choice",
        h("input", { type: "radio", name: "choice", value: `#${number}` }),
        h(
          "div",
          h("strong", inline(position)),
          h("p.muted", `Held by ${listed(members.map(run.nameOf))}`),
        ),
      ),
      disclosure("details", "Read the proposal", () => markdown(answer)),
    ),
  );
  const guidance = replyBox(run, "What should they take into account?");
  const replies = {
    pick: () => needed(new FormData(form).get("choice") ?? "", "Pick one of the proposals first."),
    again: () => `again: ${guidance.value}`,
  };
  const form = replyForm(
    run,
    resume,
    replies,
    h("div.stack", { role: "radiogroup", "aria-label": "Proposals" }, choices),
    h("div", h("button.button.primary", { value: "pick" }, "Decide on this proposal")),
    labelled("Their open questions", pause.open_questions.map(inline)),
    pause.expected.includes("again:") && [
      h("label.field", "Or send them back with guidance", guidance),
      h("div", h("button.button", { value: "again" }, "Take another turn")),
    ],
  );
  return form;
}

export function gateForm(run, pause, resume) {
  const reasons = replyBox(run);
  const advice = "Say what is wrong, so that the next attempt can mend it.";
  const replies = {
    approve: () => `approve: ${reasons.value}`,
    reject: () => `reject: ${needed(reasons.value, advice)}`,
  };
  const warning = "Rejecting it fails the run, which you can then resume.";
  return replyForm(
    run,
    resume,
    replies,
    h("div.inset", markdown(pause.deliverable)),
    h("label.field", "Your reasons (needed to reject)", reasons),
    pause.is_last_attempt && h("p.banner.warn", h("strong", "This is the last attempt. "), warning),
    h(
      "div.row",
      h("button.button.primary", { value: "approve" }, "Approve"),
      h("button.button", { value: "reject" }, "Reject"),
    ),
  );
}

export function retryForm(run, resume, alternative) {
  const note = takesNote(run) ? replyBox(run) : null;
  return replyForm(
    run,
    resume,
    { resume: () => note?.value.trim() || undefined },
    note && h("label.field", "A note for the next attempt (optional)", note),
    h("div.row", h("button.button.primary", { value: "resume" }, "Resume"), alternative),
  );
}
