// The files chosen for a question.

import { fill, h } from "./dom.js";
import { icon } from "./icons.js";

// The server's limits, checked here so that a huge file is never read into the tab.
const MAX_FILES = 1000;
const MAX_MEGABYTES = 20;

export function attachments(onProblem) {
  let files = [];
  const list = h("ul.chips", { "aria-label": "Attachments" });
  const input = h("input", { type: "file", multiple: true, hidden: true });
  const button = h(
    "button.button.quiet",
    { type: "button", onclick: () => input.click() },
    icon("file"),
    "Attach",
  );
  input.addEventListener("change", () => {
    add([...input.files]);
    input.value = "";
  });

  function set(chosen) {
    files = chosen;
    fill(list, files.map(chip));
  }

  function add(added) {
    const all = [...files.filter((old) => !added.some((it) => isSame(it, old))), ...added];
    if (all.length > MAX_FILES)
      return onProblem(`That makes ${all.length} files, and the limit is ${MAX_FILES}.`);
    if (all.reduce((bytes, file) => bytes + file.size, 0) > MAX_MEGABYTES * 2 ** 20) {
      return onProblem(`That takes the attachments past the limit of ${MAX_MEGABYTES} MB in all.`);
    }
    onProblem("");
    set(all);
  }

  function chip(file) {
    function remove() {
      set(files.filter((it) => it !== file));
      button.focus();
    }
    return h(
      "li.chip",
      icon("file"),
      h("span", file.name),
      h(
        "button",
        { type: "button", "aria-label": `Remove ${file.name}`, onclick: remove },
        icon("close"),
      ),
    );
  }

  return {
    list,
    controls: [button, input],
    add,
    clear: () => set([]),
    read: () => Promise.all(files.map(encoded)),
  };
}

const isSame = (one, other) =>
  ["name", "size", "lastModified"].every((it) => one[it] === other[it]);

function encoded(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, data: reader.result.split(",")[1] ?? "" });
    reader.onerror = () =>
      reject(new Error(`${file.name} can't be read. Remove it and attach it again.`));
    reader.readAsDataURL(file);
  });
}
