// The page of one run: follows its events and keeps each part up to date.

import { resumeRun, runThread } from "../api.js";
import { announce, toast } from "../dialogs.js";
import { h, sync } from "../dom.js";
import { dropFromHistory, refreshHistory } from "../history.js";
import { ending } from "../words.js";
import { findings } from "./findings.js";
import { header } from "./header.js";
import { headline, outcome } from "./outcome.js";
import { activity, progress, writeAnswer } from "./progress.js";
import { settleReplies, unusedReplies } from "./replies.js";
import { roundsView } from "./rounds.js";
import { Run } from "./run.js";
import { stagesView } from "./stages.js";
import { follow } from "./stream.js";
import { followUp, links } from "./thread.js";

// Long enough for a finished run to arrive whole, rather than flash by as if it were live.
const FIRST_DRAW_MILLISECONDS = 250;
const DRAW_MILLISECONDS = 80;
// A form that takes another's place ignores clicks for so long: they were meant for the other.
const HOLD_MILLISECONDS = 1000;
const OFFLINE = "The server can't be reached. Trying again; nothing is lost.";

export function runView(id, left) {
  const run = new Run(id);
  const element = h("article.run");
  const rounds = roundsView(run, draw);
  const stages = stagesView(run, draw);
  let following = new AbortController();
  let thread = { earlier: [], later: [] };
  let timer = null;
  let problem = null;
  /** The result as last drawn: null for a running run, and undefined before the first draw. */
  let drawn;
  /** The pause that is on screen, while no reply to it has gone from here. */
  let unanswered = null;
  let wasAnswered = false;

  async function listen() {
    following.abort();
    following = new AbortController();
    problem = null;
    try {
      await follow(run, AbortSignal.any([left, following.signal]), drawSoon);
    } catch (error) {
      problem = error;
      if (error.status === 404) dropFromHistory([id]);
    }
    draw();
  }

  async function resume(body, onTaken) {
    const pause = unanswered;
    [unanswered, wasAnswered] = [null, false];
    try {
      await resumeRun(id, body);
      onTaken();
    } catch (error) {
      unanswered = pause;
      throw error;
    } finally {
      listen(); // Also after a refusal: someone else may have answered first.
    }
  }

  function drawSoon() {
    timer ??= setTimeout(draw, drawn === undefined ? FIRST_DRAW_MILLISECONDS : DRAW_MILLISECONDS);
  }

  function draw() {
    clearTimeout(timer);
    timer = null;
    if (left.aborted) return;
    if (problem) return sync(element, [["problem", [problem], () => unavailable(problem, listen)]]);
    const offline = run.isOffline && [
      "offline",
      [],
      () => h("p.banner.warn.offline", { role: "alert" }, OFFLINE),
    ];
    if (run.question === null) return sync(element, [offline]);
    const before = drawn;
    drawn = run.result;
    if (drawn !== before) takeNewResult();
    drawRun(offline);
    if (drawn !== before && before !== undefined) showChange();
    document.title = `${ending(run.result ?? run).name}: ${run.question.slice(0, 60)} · moot`;
    announce(run.result ? headline(run).name : activity(run).title);
  }

  function takeNewResult() {
    wasAnswered ||= Boolean(unanswered) && run.status !== "cancelled";
    unanswered = run.result?.pause;
    if (run.result) settleReplies(run);
    if (!rounds.isBeingRead()) rounds.element.open = !run.result;
    refreshHistory();
  }

  /** Takes the eye and the keyboard to what has just happened, unless they are busy elsewhere. */
  function showChange() {
    const form = element.querySelector("form.reply");
    if (run.status === "paused") {
      const buttons = [...form.querySelectorAll("button")];
      for (const it of buttons) it.disabled = true;
      setTimeout(() => buttons.forEach((it) => (it.disabled = false)), HOLD_MILLISECONDS);
    }
    if (!run.result) return;
    if (rounds.isBeingRead() || document.activeElement.closest("#sidebar input, dialog"))
      return toast(`${headline(run).name}. It is at the top of the page.`);
    const heading = element.querySelector(".outcome h2");
    heading.focus({ preventScroll: true });
    const { top } = heading.getBoundingClientRect();
    if (top < 60 || top > innerHeight / 2) heading.closest(".outcome").scrollIntoView();
  }

  function drawRun(offline) {
    const { result } = run;
    const debate = run.isWorkflow ? stages.draw() : run.debates[0];
    const hasSpoken = debate?.rounds.length > 0;
    if (hasSpoken) rounds.draw(debate);
    const now = !result && activity(run);
    sync(element, [
      offline,
      ["earlier", [thread], () => links("Earlier in this thread", thread.earlier, 2)],
      ["header", [run.status, run.options, run.startedAt], () => header(run, listen)],
      wasAnswered && [
        "answered",
        [],
        () =>
          h(
            "p.banner.warn",
            { role: "alert" },
            h("strong", "This was already answered"),
            ", in another tab or by someone else.",
          ),
      ],
      ...unusedReplies(run).map((it) => [it.name, [], () => unused(it, draw)]),
      result
        ? ["outcome", [result], () => outcome(run, resume)]
        : ["progress", Object.values(now).flat(), () => progress(run, now)],
      result && ["findings", [result], () => findings(run)],
      run.isWorkflow && run.status !== "blocked" && ["stages", [], () => stages.element],
      hasSpoken && ["rounds", [], () => rounds.element],
      ["later", [thread], () => links("Follow-ups", thread.later)],
      ["decided", "undecided"].includes(run.status) && ["follow-up", [], () => followUp(run)],
    ]);
    writeAnswer(element, run);
  }

  // A paused or failed run may have been taken up elsewhere meanwhile.
  addEventListener("focus", () => ["paused", "failed"].includes(run.status) && listen(), {
    signal: left,
  });
  listen();
  runThread(id).then(
    (found) => ((thread = found), drawSoon()),
    () => {}, // Following the run meets the same fault, and shows it.
  );
  return { element };
}

function unused(draft, redraw) {
  const onclick = () => (draft.clear(), redraw());
  return h(
    "div.banner.plain.unused.stack",
    h("strong", "What you typed was not sent:"),
    h("blockquote.verbatim", { dir: "auto" }, draft.fields.text),
    h("div", h("button.link", { onclick }, "Discard it")),
  );
}

function unavailable(error, retry) {
  const isGone = error.status === 404;
  document.title = "moot";
  return h(
    "div.nothing",
    h("h1", isGone ? "There is no such run" : "This run can't be shown"),
    h("p.lead", isGone ? "It may have been deleted, or made with another key." : error.message),
    isGone
      ? h("a.button.primary", { href: "#/" }, "Ask a new question")
      : h("button.button.primary", { onclick: retry }, "Try again"),
  );
}
