// A run's question, and what can be done with the run.

import { cancelRun, deleteRun, runRecord, runThread } from "../api.js";
import { chosen, toast } from "../dialogs.js";
import { fill, folded, h } from "../dom.js";
import { eraseDrafts } from "../drafts.js";
import { dropFromHistory } from "../history.js";
import { icon } from "../icons.js";
import { clock, counted, day, titled } from "../words.js";

const LONG_QUESTION = 220;
const MOST_CHIPS = 8;

export function header(run, onCancelled) {
  const { question, startedAt, options } = run;
  const about = [titled(run.panel), startedAt && `${day(startedAt)}, ${clock(startedAt)}`];
  const isOpen = ["running", "paused"].includes(run.status);
  return h(
    "header.run-header",
    h(
      "div.bar",
      h("p.muted", about.filter(Boolean).join(" · ")),
      h(
        "div.actions",
        isOpen && action("stop", "Cancel", () => cancel(run, onCancelled)),
        ["decided", "undecided"].includes(run.status) &&
          action("reply", "Follow up", focusFollowUp),
        action("link", "Copy link", copyLink),
        action("download", "Download", () => download(run)),
        action("trash", "Delete", () => erase(run)),
      ),
    ),
    folded(
      h(question.length > LONG_QUESTION ? "h1.long" : "h1", { dir: "auto" }, question),
      "9rem",
    ),
    chips([...options.map((it) => ["list", it]), ...run.attachments.map((it) => ["file", it])]),
  );
}

function chips(items) {
  const chip = ([symbol, text]) =>
    h("li.chip", { title: text, tabindex: -1 }, icon(symbol), h("span", text));
  function showAll() {
    fill(list, items.map(chip));
    list.children[MOST_CHIPS].focus();
  }
  const more = h("li", h("button.chip", { onclick: showAll }, `${items.length - MOST_CHIPS} more`));
  const list = h(
    "ul.chips",
    items.slice(0, MOST_CHIPS).map(chip),
    items.length > MOST_CHIPS && more,
  );
  return list;
}

function action(symbol, name, perform) {
  const onclick = () => perform().catch((error) => toast(error.message));
  return h(
    "button.button.quiet",
    { onclick, title: name, "aria-label": name, "data-focus": name },
    icon(symbol),
    h("span", name),
  );
}

async function focusFollowUp() {
  document.querySelector(".follow-up textarea").focus();
}

async function cancel(run, onCancelled) {
  const consequence = "The members stop at once, and the run can't be resumed.";
  if (!(await chosen("Cancel this run?", consequence, "Keep it", { yes: "Cancel the run" })))
    return;
  await cancelRun(run.id);
  onCancelled();
}

async function copyLink() {
  try {
    await navigator.clipboard.writeText(location.href);
    toast("Link copied.");
  } catch {
    // Browsers lend the clipboard only over HTTPS and on localhost, and may refuse even there.
    toast("This browser won't copy it. Take the link from the address bar.");
  }
}

async function download(run) {
  const href = URL.createObjectURL(await runRecord(run.id));
  h("a", { href, download: `moot-${run.id}.md` }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

async function erase(run) {
  const { earlier, later } = await runThread(run.id);
  const theirs = counted(later.length, "follow-up");
  const consequence = [
    "Its own copy of the question, attachments and transcript is erased for good.",
    later.length &&
      `Its ${theirs} will still hold its question, answer and attachments, and send them to the models again, unless you delete the rest of the thread too.`,
    earlier.length && "The runs before it in the thread are kept, with their attachments.",
    !run.isPriced &&
      "A follow-up from an earlier version of moot is not linked to it, and keeps its own copy.",
  ];
  const actions = later.length
    ? { one: "Delete only this", all: `Delete it and ${theirs}` }
    : { one: "Delete the run" };
  const choice = await chosen(
    "Delete this run?",
    consequence.filter(Boolean).join(" "),
    "Keep it",
    actions,
  );
  if (!choice) return;
  const ids = [run.id, ...(choice === "all" ? later.map((it) => it.run_id) : [])];
  await deleteRun(run.id, choice === "all");
  for (const id of ids) await eraseDrafts(`${id}/`);
  dropFromHistory(ids);
  toast(ids.length > 1 ? "Runs deleted." : "Run deleted.");
  location.replace("#/");
}
