// Starts the page, and shows the view that the address names: `#/`, `#/runs/ID` or `#/runs/ID/edit`.

import { editView, homeView } from "./ask/home.js";
import { mountDrafts } from "./drafts.js";
import { drawDrawer, mountDrawer } from "./drawer.js";
import { markOpen, mountHistory, refreshHistory } from "./history.js";
import { hasKeyForTab, mountKeyButton } from "./key.js";
import { runView } from "./run/view.js";
import { mountThemeButton } from "./theme.js";

const main = document.getElementById("main");
let leaving = new AbortController();

function route() {
  leaving.abort();
  leaving = new AbortController();
  const [, id, isEdit] = location.hash.match(/^#\/runs\/(\w[\w.-]*)(\/edit)?$/) ?? [];
  const view = isEdit ? editView(id) : id ? runView(id, leaving.signal) : homeView();
  main.replaceChildren(view.element);
  drawDrawer();
  markOpen(id);
  scrollTo(0, 0);
  if (view.focus) view.focus();
  else main.focus({ preventScroll: true });
}

function onKey(event) {
  const isTaken =
    event.target.closest("input, textarea, select, dialog") ||
    event.ctrlKey ||
    event.metaKey ||
    event.altKey;
  if (isTaken || !["n", "/"].includes(event.key)) return;
  event.preventDefault();
  if (event.key === "/") document.getElementById("search").focus();
  else if (location.hash === "#/") route();
  else location.hash = "#/";
}

document.getElementById("skip").addEventListener("click", () => main.focus());
addEventListener("hashchange", route);
addEventListener("keydown", onKey);
mountThemeButton();
mountKeyButton();
mountDrafts(hasKeyForTab);
mountDrawer(refreshHistory);
mountHistory();
route();
