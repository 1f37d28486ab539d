// One member in one round: writing, waiting, absent, or with a reply that opens in place.

import { bullets, coded, disclosure, h, labelled, sync } from "../dom.js";
import { inline, markdown } from "../markdown.js";
import { avatar, pill, stance } from "../marks.js";
import { counted, dollars, duration, percent } from "../words.js";
import { claim } from "./evidence.js";
import { callsOf, toolCalls } from "./tools.js";

const LIVE_CHARACTERS = 600;

export function memberRow(run, debate, round, member, memory) {
  const name = run.nameOf(member);
  const entry = round.replies.get(member);
  const who = h(
    "span.who",
    avatar(name, debate.held(member, round)),
    h(
      "span",
      h("strong", { title: run.seats.get(member)?.role }, name),
      h("span.muted", run.modelOf(member)),
    ),
  );
  const calls = () => toolCalls(run, round, member, memory);
  const row = (state, ...content) =>
    h(`li.member.${state}`, h("div.line", who, h("div.gist", calls(), content)));

  if (!entry && run.result)
    return row("idle", h("p.muted", "Did not finish"), h("div.live", { inert: true }));
  const pending = `${member} is at work`;
  if (!entry) {
    memory.add(pending);
    const wait = round.waits.get(member);
    const retry = wait && h("p", pill("warn", `Retrying after ${duration(wait.seconds)}`));
    const parts = [...(debate.parts.get(member)?.values() ?? [])];
    const read =
      parts.includes(null) &&
      h("p.muted", `${parts.filter(Boolean).length} of ${counted(parts.length, "part")} read`);
    return row("busy", retry, read, h("div.live", { inert: true }));
  }
  if (entry.kind === "absence")
    return row("absent", h("p", pill("warn", "Absent"), " ", coded(entry.absent)));
  if (entry.kind === "skip")
    return row(
      "idle",
      h("p.muted", "Not awaited: it was late, and could no longer change the winner."),
    );
  // A tool's result that is being read stays in view when the reply comes.
  if (memory.delete(pending) && callsOf(round, member).some((it) => memory.has(it.id)))
    memory.add(entry.id);
  const { lead, text = "" } = account(run, debate, entry);
  const said = relabelled(debate, text, entry.labels);
  const preview = markdown(said.slice(0, LIVE_CHARACTERS).replaceAll("\n", " \n")).textContent;
  return h(
    "li.member.heard",
    disclosure(
      "details",
      [who, h("span.gist", lead, h("span.excerpt.muted", { dir: "auto" }, preview))],
      () =>
        h(
          "div.stack.said",
          markdown(said),
          labelled("Tool calls", calls()),
          particulars(run, debate, entry),
        ),
      { memory, key: entry.id },
    ),
  );
}

/** Shows the end of the text so far, in a row that is still being written. */
export function writing(row, codePoints = []) {
  const live = row.querySelector(".live");
  const text = codePoints.slice(-LIVE_CHARACTERS).join("");
  if (live) sync(live, [text && ["text", [text], () => markdown(text)]]);
}

/** Each member was shown labels of its own, such as X1. The page's take their place. */
const relabelled = (debate, text, labels = {}) =>
  text.replace(/\bX+\d+\b/g, (it) => (it in labels && debate.position(labels[it]).label) || it);

/** A reply as its gist and its prose. */
function account(run, debate, entry) {
  const picked = () => stance(debate.position(entry.position), entry.position);
  switch (entry.kind) {
    case "draft":
    case "synthesis": {
      const lead = entry.cannot_decide ? pill("warn", "Cannot decide", "question") : picked();
      return {
        lead: [lead, entry.adopt && pill("plain", `Joined ${run.nameOf(entry.adopt)}`)],
        text: entry.main_response,
      };
    }
    case "critique":
      return {
        lead: run.seats.has(entry.receiver) && h("strong", `On ${run.nameOf(entry.receiver)}`),
        text: entry.critique,
      };
    case "ballot":
      return { text: entry.reasoning };
    case "parts": {
      const notes = entry.parts.map(
        (it, n) => `${n + 1}. ${it.summary ?? `Not read: ${it.absent}`}`,
      );
      return {
        lead: h("strong", `Read in ${counted(notes.length, "part")}`),
        text: notes.join("\n"),
      };
    }
    case "pick":
      return { lead: picked(), text: entry.reason ?? "" };
    case "rating":
      return { lead: h("strong", `Rated ${entry.rating} of 5`), text: entry.explanation };
    case "approval": {
      const lead = entry.approved
        ? pill("info", "Approved", "check")
        : pill("bad", "Refused", "close");
      return { lead, text: entry.reasons.join("\n\n") };
    }
    case "guidance":
      return { lead: h("strong", "Asked for another turn"), text: entry.guidance };
  }
  return {};
}

function finding(run, { text, quote, dropped_quote, blocking }) {
  const about = [blocking && "Blocking", dropped_quote && "Its quote is not in the material"];
  return claim(run, inline(text), [quote], about.filter(Boolean).join(" · "));
}

function particulars(run, debate, entry) {
  const { usage, model, confidence, labels = {}, violations = [], flagged = {} } = entry;
  const findings = (entry.parts ?? [entry]).flatMap((it) => it.findings ?? []);
  const shown = Object.entries(labels)
    .filter(([label]) => relabelled(debate, label, labels) === label)
    .map(([label, text]) => [`${label}: `, inline(text)]);
  const outOfRole = [
    ...violations.map((it) => `Its reply ${it.reason} (${it.outcome}).`),
    ...Object.entries(flagged).map(([member, why]) => `${run.nameOf(member)}: ${why}`),
  ];
  const facts = [
    confidence !== undefined && `Says it is ${percent(confidence)} sure`,
    model,
    usage &&
      `${counted(usage.input_tokens, "token")} in, ${usage.output_tokens.toLocaleString("en")} out`,
    usage && run.isPriced && dollars(usage.cost),
  ];
  return [
    labelled(
      "Findings",
      findings.length ? findings.map((it) => finding(run, it)) : entry.key_insights?.map(inline),
    ),
    labelled("Questions", entry.questions_for_others?.map(inline)),
    labelled("First step", entry.next_action && inline(entry.next_action)),
    labelled("Would change if", entry.would_change_if && inline(entry.would_change_if)),
    labelled("Out of role", outOfRole),
    labelled("The labels that it saw", shown.length > 0 && bullets(shown)),
    h("p.muted", facts.filter(Boolean).join(" · ")),
  ];
}
