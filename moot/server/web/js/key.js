// The API key: kept for this tab, or on this device if the user says so.

import { dialog } from "./dialogs.js";
import { h } from "./dom.js";
import { eraseDrafts } from "./drafts.js";
import { icon } from "./icons.js";

const NAME = "moot.key";
const button = document.getElementById("key");
let asking = null;

export const storedKey = () => sessionStorage.getItem(NAME) ?? localStorage.getItem(NAME);

export const hasKeyForTab = () => NAME in sessionStorage;

/** Resolves to whether the key changed. Requests that are refused together share one dialog. */
export function askForKey(wasRefused) {
  button.hidden = false;
  asking ??= ask(wasRefused).finally(() => (asking = null));
  return asking;
}

async function ask(wasRefused) {
  const key = h("input", {
    type: "password",
    required: true,
    autofocus: true,
    autocomplete: "off",
    pattern: "\\s*[!-~][ -~]*\\s*",
  });
  const remember = h("input", { type: "checkbox" });
  const forget = (event) => event.target.closest("dialog").close("forget");
  const answer = await dialog(
    "This server needs a key",
    h("p.muted", "Ask whoever runs it for one. You see only the runs made with your key."),
    h(
      "form.stack",
      { method: "dialog" },
      wasRefused && h("p.alert", { role: "alert" }, "The server did not accept that key."),
      h("label.field", "API key", key),
      h("label.check", remember, "Remember it on this device"),
      h(
        "div.buttons",
        storedKey() && h("button.button", { type: "button", onclick: forget }, "Forget my key"),
        h("button.button.primary", { value: "use" }, "Use this key"),
      ),
    ),
  );
  if (!answer) return false;
  const kept = answer === "use" && (remember.checked ? localStorage : sessionStorage);
  if (kept) kept.setItem(NAME, key.value.trim());
  for (const storage of [sessionStorage, localStorage])
    if (storage !== kept) storage.removeItem(NAME);
  return true;
}

export function mountKeyButton() {
  button.append(icon("key"));
  button.hidden = !storedKey();
  button.addEventListener("click", async () => {
    const before = storedKey();
    if ((await askForKey(false)) && storedKey() !== before) startAfresh(before);
  });
  addEventListener("storage", ({ key, oldValue }) => {
    if ((key === NAME || key === null) && !hasKeyForTab()) startAfresh(oldValue);
  });
}

/** Nothing of one key's may stay for the next person to see. */
async function startAfresh(oldKey) {
  if (oldKey) await eraseDrafts();
  location.reload();
}
