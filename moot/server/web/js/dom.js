// Builds and updates elements. A string child is always text, never markup.

export const h = (spec, ...rest) => build((tag) => document.createElement(tag), spec, rest);

export const svg = (spec, ...rest) =>
  build((tag) => document.createElementNS("http://www.w3.org/2000/svg", tag), spec, rest);

/** `spec` is `tag.class.class`. A plain object before the children holds the attributes. */
function build(create, spec, rest) {
  const [tag, ...classes] = spec.split(".");
  const element = create(tag);
  element.classList.add(...classes.filter(Boolean));
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === null) continue;
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("--")) element.style.setProperty(name, value);
    else if (typeof value === "boolean" && !name.startsWith("aria-"))
      element.toggleAttribute(name, value);
    else element.setAttribute(name, value);
  }
  fill(element, rest);
  return element;
}

export function fill(element, ...children) {
  element.replaceChildren(...children.flat(Infinity).filter(Boolean));
}

const drawn = new WeakMap();

/**
 * Makes `parent` hold `parts`, each `[key, inputs, draw]`. A part is drawn again only when one of
 * its inputs changes, so a live run disturbs no selection, scroll position or half-typed reply.
 */
export function sync(parent, parts) {
  const before = drawn.get(parent) ?? new Map();
  const after = new Map();
  const focused = parent.contains(document.activeElement) && document.activeElement;
  for (const [key, inputs, draw] of parts.filter(Boolean)) {
    const old = before.get(key);
    const same =
      old?.inputs.length === inputs.length && inputs.every((it, n) => it === old.inputs[n]);
    after.set(key, same ? old : { inputs, node: draw() });
  }
  drawn.set(parent, after);
  const nodes = [...after.values()].map((part) => part.node).filter(Boolean);
  const kept = new Set(nodes);
  for (const child of [...parent.children]) if (!kept.has(child)) child.remove();
  nodes.forEach(
    (node, n) => parent.children[n] === node || parent.insertBefore(node, parent.children[n]),
  );
  if (focused && document.activeElement === document.body) refocus(parent, focused);
}

/** After a redraw: the same control, or the one drawn in its place, or else where it stood. */
function refocus(parent, focused) {
  const name = focused.dataset.focus;
  const successor = name && parent.querySelector(`[data-focus="${CSS.escape(name)}"]`);
  const target = focused.isConnected ? focused : successor || parent;
  if (target === parent) parent.tabIndex = -1;
  target.focus({ preventScroll: true });
}

/** Content that is built when it is first opened. `memory` keeps it open across redraws. */
export function disclosure(spec, summary, build, { memory, key } = {}) {
  const element = h(spec, { open: memory?.has(key) }, h("summary", { "data-focus": key }, summary));
  function update() {
    if (element.open && element.childElementCount === 1) element.append(build());
    memory?.[element.open ? "add" : "delete"](key);
  }
  element.addEventListener("toggle", update);
  update();
  return element;
}

export function debounced(action, milliseconds) {
  let timer;
  return () => {
    clearTimeout(timer);
    timer = setTimeout(action, milliseconds);
  };
}

/** Cuts tall content short, with a button that shows the rest. */
export function folded(content, height) {
  const toggle = h("button.link", { type: "button", "aria-expanded": false }, "Show all");
  const frame = h("div.frame", content);
  const fold = h("div.fold", { "--height": height }, frame, toggle);
  toggle.addEventListener("click", () => {
    const isOpen = fold.classList.toggle("open");
    toggle.setAttribute("aria-expanded", isOpen);
    toggle.textContent = isOpen ? "Show less" : "Show all";
    if (!isOpen) toggle.scrollIntoView({ block: "nearest" });
  });
  // The keyboard must not go where the eye can't.
  frame.addEventListener("focusin", () => fold.matches(".cut:not(.open)") && toggle.click());
  const measure = () => fold.classList.toggle("cut", frame.scrollHeight > frame.clientHeight + 4);
  new ResizeObserver(() => requestAnimationFrame(measure)).observe(frame);
  return fold;
}

/** A message from the server, whose `names` come in backticks. */
export const coded = (text) =>
  text.split(/`([^`]+)`/).map((part, n) => (n % 2 ? h("code", part) : part));

export const bullets = (lines) =>
  h(
    "ul.bullets",
    lines.map((line) => h("li", line)),
  );

/** A small heading over some content; nothing if there is no content. */
export function labelled(title, content) {
  if (!content || content.length === 0) return null;
  return h(
    "div.labelled",
    h("h3", title),
    Array.isArray(content) ? bullets(content) : h("div", content),
  );
}

/** Runs a form's action one at a time, and shows its error in `alert`. */
export async function submitting(form, alert, action) {
  if (form.ariaBusy === "true") return;
  form.ariaBusy = "true";
  alert.textContent = "";
  try {
    await action();
  } catch (error) {
    fill(alert, coded(error.message));
  } finally {
    form.ariaBusy = "false";
  }
}
