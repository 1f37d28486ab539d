// The list of past runs in the sidebar, and its search.

import { listRuns } from "./api.js";
import { debounced, h, sync } from "./dom.js";
import { inline } from "./markdown.js";
import { clock, day, ending } from "./words.js";

const PAGE = 30;
const POLL_MILLISECONDS = 5000;
const nav = document.getElementById("history");
const box = document.getElementById("search");
let runs = null;
let search = "";
let hasMore = false;
let problem = null;
let openId = null;
let latestRefresh = 0;

export function mountHistory() {
  setInterval(() => document.hidden || refreshHistory(), POLL_MILLISECONDS);
  box.addEventListener("input", debounced(refreshHistory, 150));
  refreshHistory();
}

/** Reloads the newest page, and keeps any older pages that were asked for. */
export async function refreshHistory() {
  const [refresh, wanted] = [++latestRefresh, box.value.trim()];
  try {
    const newest = await listRuns({ limit: PAGE, search: wanted });
    if (refresh !== latestRefresh) return;
    const known = wanted === search ? (runs ?? []) : [];
    const overlap = known.findIndex((it) => it.run_id === newest.at(-1)?.run_id);
    if (newest.length < PAGE || overlap < 0) [runs, hasMore] = [newest, newest.length === PAGE];
    else runs = [...newest, ...known.slice(overlap + 1)];
    [search, problem] = [wanted, null];
  } catch (error) {
    problem = error.message;
    if (error.status === 401) [runs, hasMore] = [null, false];
  }
  draw();
}

export function markOpen(id) {
  openId = id;
  draw();
}

export function dropFromHistory(ids) {
  runs = runs?.filter((it) => !ids.includes(it.run_id));
  refreshHistory();
}

async function loadOlder() {
  const [last, asked] = [runs.at(-1), search];
  try {
    const place = { before: last.run_id, before_time: last.created_at };
    const older = await listRuns({ limit: PAGE, search, ...place });
    if (runs?.at(-1)?.run_id !== last.run_id || search !== asked) return;
    [runs, hasMore] = [[...runs, ...older], older.length === PAGE];
    draw();
    nav.querySelector(`[data-focus="${(older[0] ?? last).run_id}"]`).focus();
  } catch (error) {
    problem = error.message;
    draw();
  }
}

function draw() {
  const days = Map.groupBy(runs ?? [], (run) => day(new Date(run.created_at * 1000)));
  const nothing = search ? "No run matches." : "No runs yet. What you ask is kept here.";
  const note = problem ?? (runs?.length === 0 && nothing);
  sync(nav, [
    note && ["note", [note], () => h("p.note", note)],
    ...[...days].flatMap(([name, ofDay]) => [
      [`day ${name}`, [], () => h("h2", name)],
      ...ofDay.map((run) => [
        `run ${run.run_id}`,
        [run.status, run.run_id === openId],
        () => entry(run),
      ]),
    ]),
    hasMore && [
      "more",
      [],
      () => h("button.button.quiet", { onclick: loadOlder }, "Show older runs"),
    ],
  ]);
}

function entry(run) {
  const { run_id, question, position, follows, created_at } = run;
  const { name, tone } = ending(run);
  const attributes = {
    href: `#/runs/${run_id}`,
    "aria-current": run_id === openId ? "page" : null,
    "data-focus": run_id,
    title: `${run.panel}, ${clock(new Date(created_at * 1000))}`,
  };
  return h(
    "a.entry",
    attributes,
    h("span.question", { dir: "auto" }, follows && h("span.muted", "↳ "), question),
    h(
      "span.about",
      // A summary doesn't say what weakened a decision, so none gets the green of a clean one.
      h(`span.status.${["warn", "bad", "accent"].includes(tone) ? tone : "plain"}`, name),
      run.status === "decided" && position && [" · ", h("bdi", inline(position).textContent)],
    ),
  );
}
