import { h } from "./dom.js";
import { icon } from "./icons.js";

const TOAST_MILLISECONDS = 5000;
let toastTimer;

/** Shows a modal dialog. Resolves to its return value: empty if it was dismissed. */
export function dialog(title, ...content) {
  const dismiss = h(
    "button.button.quiet",
    { "aria-label": "Close", onclick: () => element.close("") },
    icon("close"),
  );
  const element = h(
    "dialog",
    { "aria-label": title, closedby: "any" },
    h("header", h("h2", title), dismiss),
    content,
  );
  document.body.append(element);
  element.showModal();
  return new Promise((resolve) => {
    element.addEventListener("close", () => {
      element.remove();
      resolve(element.returnValue);
    });
  });
}

/** Asks before something that can't be undone. Resolves to a key of `actions`, or to "". */
export function chosen(title, consequence, refusal, actions, kind = "danger") {
  const buttons = h(
    "form.buttons",
    { method: "dialog" },
    h("button.button", { value: "", autofocus: true }, refusal),
    Object.entries(actions).map(([value, name]) => h(`button.button.${kind}`, { value }, name)),
  );
  return dialog(title, h("p", consequence), buttons);
}

export function toast(text) {
  const element = document.getElementById("toast");
  element.textContent = text;
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => (element.textContent = ""), TOAST_MILLISECONDS);
}

/** Tells a screen reader, once. */
export function announce(text) {
  const element = document.getElementById("announcer");
  if (element.textContent !== text) element.textContent = text;
}
