// A draft's attachments. The server turns each into text as it is added, and stores nothing.

import { leftOutOf, readFile, readFolder } from "../api.js";
import { coded, h, sync } from "../dom.js";
import { icon } from "../icons.js";
import { dropTexts, keepText, newId, textOf } from "../texts.js";
import { counted } from "../words.js";

// The server's limits, checked here so that a huge file is never read into the tab.
const MAX_FILES = 1000;
const MAX_MEGABYTES = 20;
const MOST_NAMED = 50;
const INTERRUPTED = "The page was closed while this was being read. Attach it again.";

/** By an attachment's id, while it is being read. It outlasts the form that began it. */
const reading = new Map();
let queue = Promise.resolve();

const listOf = (draft) => draft.fields.attachments ?? [];

export function attachFiles(draft, files) {
  for (const file of files)
    attach(draft, file.name, async () => readFile((await encoded([[file.name, file]]))[0]));
}

/** `list` gives each file of the folder after its path. Only the paths are sent at first. */
export function attachFolder(draft, name, list) {
  attach(draft, name, async () => {
    const files = await list();
    const rules = files.filter(([path]) => path.endsWith("/.gitignore"));
    const gitignores = await Promise.all(rules.map(async ([path, it]) => [path, await it.text()]));
    const left_out = await leftOutOf({
      names: files.map(([path]) => path),
      gitignores: Object.fromEntries(gitignores),
    });
    const folders = Object.keys(left_out).filter((it) => it.endsWith("/"));
    const isWanted = ([path]) => !(path in left_out || folders.some((it) => path.startsWith(it)));
    return readFolder({ name, left_out, files: await encoded(files.filter(isWanted)) });
  });
}

export function attachDropped(draft, items) {
  for (const item of [...items].filter((it) => it.kind === "file")) {
    const entry = item.webkitGetAsEntry();
    if (entry?.isDirectory)
      attachFolder(draft, entry.name, () => Array.fromAsync(filesUnder(entry)));
    else attachFiles(draft, [item.getAsFile()]);
  }
}

async function* filesUnder(entry) {
  if (entry.isFile)
    return yield [entry.fullPath.slice(1), await new Promise(entry.file.bind(entry))];
  const reader = entry.createReader();
  for (let some; (some = await new Promise(reader.readEntries.bind(reader))).length;)
    for (const inner of some) yield* filesUnder(inner);
}

/** Takes over the attachments of an earlier run, which are text already. */
export function attachTexts(draft, attachments, refused) {
  for (const { name, text } of attachments) {
    // The guard names a folder's files by their paths, and an email's as "FILE in NAME".
    const isOurs = ({ source }) =>
      [name, `name of ${name}`].includes(source) ||
      source.startsWith(`${name}/`) ||
      source.endsWith(` in ${name}`);
    const blocked = refused
      .filter(isOurs)
      .map((it) => `Blocked in ${it.source}: “${it.passage}”`)
      .join(" ");
    attach(draft, name, async () => ({ name, text, blocked }));
  }
}

function attach(draft, name, read) {
  const id = newId();
  // One that could not be used gives way to its mended copy.
  const replaced = listOf(draft).filter(
    (it) => it.name === name && !reading.has(it.id) && (it.problem || it.blocked),
  );
  replaced.forEach((it) => remove(draft, it.id));

  async function settle() {
    let outcome;
    try {
      const { text, ...about } = await read();
      const namesakes = listOf(draft).filter((it) => it.name === name && it.id !== id);
      for (const it of namesakes) if ((await textOf(it.id)) === text) remove(draft, it.id);
      await keepText(id, text);
      outcome = { id, ...about };
    } catch (error) {
      outcome = { id, name, problem: error.message };
    }
    reading.delete(id);
    if (!listOf(draft).some((it) => it.id === id)) return dropTexts([id]);
    draft.set({ attachments: listOf(draft).map((it) => (it.id === id ? outcome : it)) });
  }

  reading.set(id, (queue = queue.then(settle)));
  draft.set({ attachments: [...listOf(draft), { id, name, problem: INTERRUPTED }] });
}

function remove(draft, id) {
  dropTexts([id]);
  draft.set({ attachments: listOf(draft).filter((it) => it.id !== id) });
}

async function encoded(files) {
  if (files.length > MAX_FILES)
    throw new Error(
      `It has ${counted(files.length, "file")}, and the limit is ${counted(MAX_FILES, "file")}. Attach a smaller folder.`,
    );
  if (files.reduce((bytes, [, it]) => bytes + it.size, 0) > MAX_MEGABYTES * 2 ** 20) {
    const [name, { size }] = files.reduce((most, it) => (it[1].size > most[1].size ? it : most));
    const largest = `${name} is ${(size / 2 ** 20).toFixed(1)} MB`;
    throw new Error(
      `The limit is ${MAX_MEGABYTES} MB in all, and ${largest}. Attach only the parts that matter.`,
    );
  }
  return Promise.all(files.map(async ([name, file]) => ({ name, data: await base64(name, file) })));
}

const base64 = (name, file) =>
  new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result.split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${name} can't be read. Attach it again.`));
    reader.readAsDataURL(file);
  });

/** The attachments to send. None is ever left behind: if one can't go, this throws. */
export async function uploads(draft) {
  await Promise.all(listOf(draft).map((it) => reading.get(it.id)));
  return Promise.all(
    listOf(draft).map(async ({ id, name, problem, blocked }) => {
      if (blocked)
        throw new Error(`The guard would block ${name} again. Remove it, or attach a mended copy.`);
      const text = problem ? undefined : await textOf(id);
      if (text === undefined)
        throw new Error(`${name} is not attached. Remove it, or attach it again.`);
      return { name, text };
    }),
  );
}

export function drawAttachments(list, draft, afterRemoval) {
  function row({ id, name, problem, blocked, files, left_out = {} }) {
    const fault = !reading.has(id) && (problem || blocked);
    const left = Object.entries(left_out);
    const onclick = () => (remove(draft, id), afterRemoval());
    return h(
      `li.attachment.${fault ? "bad" : "plain"}`,
      icon(fault ? "warning" : files ? "folder" : "file"),
      h(
        "div",
        h("strong", name),
        h("span.muted", reading.has(id) ? " Reading…" : files && ` ${counted(files, "file")}`),
        fault && h("p.alert", coded(fault)),
        left.length > 0 &&
          h(
            "details.muted",
            h("summary", `${left.length.toLocaleString("en")} left out`),
            left.slice(0, MOST_NAMED).map(([path, reason]) => h("p", `${path}: ${reason}`)),
            left.length > MOST_NAMED && h("p", `and ${left.length - MOST_NAMED} more`),
          ),
      ),
      h(
        "button.button.quiet",
        { type: "button", "aria-label": `Remove ${name}`, "data-focus": id, onclick },
        icon("close"),
      ),
    );
  }
  sync(
    list,
    listOf(draft).map((it) => [it.id, [it], () => row(it)]),
  );
}
