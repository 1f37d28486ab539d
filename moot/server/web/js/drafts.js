// Whatever has been typed or attached and not yet sent. Every form keeps its content here.
//
// A draft is stored for its tab, so that two tabs don't overwrite each other, and on the device, so
// that it outlasts the tab. With a key that is kept only for the tab, it goes when the key does.

import { toast } from "./dialogs.js";
import { dropTexts, sweepTexts } from "./texts.js";

const PREFIX = "moot.draft.";
const drafts = new Map();
let isForTabOnly = () => false;

class Draft {
  /** Set by the form that shows it. */
  onchange = null;

  constructor(name) {
    this.name = name;
    this.fields =
      JSON.parse(sessionStorage.getItem(this.#key) ?? localStorage.getItem(this.#key)) ?? {};
  }

  get #key() {
    return PREFIX + this.name;
  }

  set(changes) {
    const stored = JSON.stringify(Object.assign(this.fields, changes));
    try {
      sessionStorage.setItem(this.#key, stored);
      if (!isForTabOnly()) localStorage.setItem(this.#key, stored);
    } catch {
      toast("This browser's storage is full, so a reload would lose what you have typed.");
    }
    this.onchange?.();
  }

  clear() {
    dropTexts(textIdsOf(this.fields));
    // What the device holds may be another tab's.
    if (localStorage.getItem(this.#key) === JSON.stringify(this.fields))
      localStorage.removeItem(this.#key);
    sessionStorage.removeItem(this.#key);
    this.fields = {};
    this.onchange?.();
  }
}

const textIdsOf = ({ attachments = [] }) => attachments.map((it) => it.id);

export function draft(name) {
  if (!drafts.has(name)) drafts.set(name, new Draft(name));
  return drafts.get(name);
}

export function draftsUnder(prefix) {
  const keys = new Set([...Object.keys(sessionStorage), ...Object.keys(localStorage)]);
  return [...keys]
    .filter((it) => it.startsWith(PREFIX + prefix))
    .map((it) => draft(it.slice(PREFIX.length)));
}

export function mountDrafts(hasKeyForTab) {
  isForTabOnly = hasKeyForTab;
  sweepTexts(draftsUnder("").flatMap((it) => textIdsOf(it.fields)));
}

export async function eraseDrafts(prefix = "") {
  const erased = draftsUnder(prefix);
  const ids = erased.flatMap((it) => textIdsOf(it.fields));
  for (const it of erased) {
    it.clear();
    localStorage.removeItem(PREFIX + it.name);
  }
  await dropTexts(ids);
}
