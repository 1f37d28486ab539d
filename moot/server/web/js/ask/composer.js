// The form that starts a run: a new question, an edited one or a follow-up. It shows a draft.

import { startRun } from "../api.js";
import { h, submitting } from "../dom.js";
import { icon } from "../icons.js";
import { newId } from "../texts.js";
import {
  attachDropped,
  attachFiles,
  attachFolder,
  drawAttachments,
  uploads,
} from "./attachments.js";
import { forecast } from "./forecast.js";

const lines = (text = "") =>
  text
    .split("\n")
    .map((it) => it.trim())
    .filter(Boolean);

/** `panelOf` gives the served panel that will be asked, once that is known. */
export function composer(draft, { label, placeholder, action, panelOf, followUp, onchange }) {
  const controls = new Map();

  /** A control that holds one of the draft's fields. */
  function bound(field, tag, attributes, ...content) {
    const property = attributes.type === "checkbox" ? "checked" : "value";
    const control = h(
      tag,
      { ...attributes, oninput: () => draft.set({ [field]: control[property] }) },
      content,
    );
    controls.set(field, [control, property]);
    return control;
  }
  const check = (field, text) =>
    h("label.check", bound(field, "input", { type: "checkbox" }), text);

  const question = bound("question", "textarea.question", {
    "aria-label": label,
    placeholder,
    dir: "auto",
  });
  const cap = bound("max_cost", "input", { inputmode: "decimal", size: 6 });
  const sure = h(
    "label.check",
    "Decide only if",
    bound("sure", "input", { inputmode: "decimal", size: 4 }),
    "% sure",
  );
  const required = h(
    "label.check",
    "Require the option",
    bound("require", "input", { type: "text" }),
  );
  const debate = check("debate", "Let a split jury debate");
  const types = Object.entries({
    "": "Text",
    number: "A number",
    schema: "JSON that fits a schema",
  });
  const type = bound(
    "type",
    "select",
    {},
    types.map(([value, name]) => h("option", { value }, name)),
  );
  const schema = h(
    "label.field",
    "The JSON Schema",
    bound("schema", "textarea", { spellcheck: "false" }),
  );
  const options = foldout("list", "Options", [
    h(
      "label.field",
      "Options to choose from, one a line",
      bound("options", "textarea", { placeholder: "PostgreSQL\nMongoDB", dir: "auto" }),
    ),
  ]);
  const settings = foldout("sliders", "Settings", [
    h("label.check", "Answer type", type),
    schema,
    check("ask_me", "Ask me if they can't agree"),
    check("brief", "Skip the write-up, and answer with the winning draft"),
    check("skim", "Read only passages of what is too long to read at once"),
    debate,
    sure,
    required,
    h("label.check", "Spend at most $", cap),
  ]);
  const files = h("ul.attachments", { "aria-label": "Attachments" });
  const alert = h("p.alert", { role: "alert" });
  const expected = forecast(draft, request);
  const attach = picker("file", "Attach", {}, (chosen) => attachFiles(draft, chosen));
  const folder = picker("folder", "Folder", { webkitdirectory: true }, (chosen) => {
    const listed = chosen.map((it) => [it.webkitRelativePath, it]);
    if (listed.length) attachFolder(draft, listed[0][0].split("/")[0], async () => listed);
    else alert.textContent = "That folder is empty.";
  });
  const form = h(
    "form.composer.card",
    question,
    files,
    h("div.tools", attach, folder, options.button, settings.button),
    options.element,
    settings.element,
    alert,
    h(
      "footer",
      expected.element,
      h("button.button.primary", { title: "Ctrl+Enter" }, action, icon("arrow")),
    ),
  );

  function draw() {
    const { fields } = draft;
    for (const [field, [control, property]] of controls) {
      const value = fields[field] ?? (property === "checked" ? false : "");
      if (control[property] !== value) control[property] = value;
    }
    options.count(lines(fields.options).length);
    settings.count(
      [...controls].filter(
        ([field, [it]]) => settings.element.contains(it) && field !== "schema" && fields[field],
      ).length,
    );
    // One that is set stays in view, for the server to refuse rather than be dropped unseen.
    sure.hidden = !(panelOf()?.calibrated || fields.sure);
    required.hidden = !(fields.options || fields.require);
    schema.hidden = fields.type !== "schema";
    debate.hidden = !(panelOf()?.jury || fields.debate);
    cap.placeholder = panelOf()?.max_cost ?? "";
    drawAttachments(files, draft, () => attach[0].focus());
    expected.draw(panelOf());
    onchange?.();
  }

  async function request() {
    const attachments = await uploads(draft);
    const { fields } = draft;
    const percent = number(
      fields.sure,
      100,
      "Give how sure as a percentage under 100, such as 90.",
    );
    return {
      question: fields.question,
      options: lines(fields.options),
      attachments,
      panel: panelOf()?.name ?? fields.panel,
      follow_up: followUp ?? fields.follow_up,
      history: fields.history,
      answer_type: answerType(fields),
      require: fields.require?.trim() || undefined,
      ...Object.fromEntries(
        ["ask_me", "brief", "debate", "skim"].map((it) => [it, Boolean(fields[it])]),
      ),
      sure: percent && percent / 100,
      max_cost: number(
        fields.max_cost,
        Infinity,
        "Give the most to spend in dollars, such as 0.50.",
      ),
    };
  }

  async function send() {
    if (!question.value.trim()) {
      question.focus();
      throw new Error("Write a question first.");
    }
    const body = await request();
    const sent = contentOf(draft);
    if (!(await expected.isAccepted())) return;
    // Sent again after a lost response, the same request must not start a second run.
    if (draft.fields.lastTry?.sent !== sent) draft.set({ lastTry: { sent, key: newId() } });
    const { run_id } = await startRun(body, draft.fields.lastTry.key);
    if (contentOf(draft) === sent) draft.clear(); // Otherwise more was typed meanwhile.
    location.hash = `#/runs/${run_id}`;
  }

  form.addEventListener("submit", (event) => {
    event.preventDefault();
    submitting(form, alert, send);
  });
  form.addEventListener("keydown", (event) => {
    if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) form.requestSubmit();
  });
  form.addEventListener(
    "dragover",
    (event) => event.dataTransfer.types.includes("Files") && event.preventDefault(),
  );
  form.addEventListener("drop", (event) => {
    if (!event.dataTransfer.files.length) return;
    event.preventDefault();
    attachDropped(draft, event.dataTransfer.items);
  });
  draft.onchange = draw;
  draw();
  return { element: form, draw, focus: () => question.focus() };
}

function answerType({ type, schema }) {
  try {
    return type === "schema" ? JSON.parse(schema ?? "") : type || undefined;
  } catch (error) {
    throw new Error(`The schema is not JSON: ${error.message}.`);
  }
}

function number(text, limit, advice) {
  if (!text?.trim()) return undefined;
  if (Number(text) > 0 && Number(text) < limit) return Number(text);
  throw new Error(advice);
}

const contentOf = (draft) => JSON.stringify({ ...draft.fields, lastTry: undefined });

function picker(symbol, name, attributes, onChosen) {
  const input = h("input", { type: "file", multiple: true, hidden: true, ...attributes });
  input.addEventListener("change", () => {
    onChosen([...input.files]);
    input.value = "";
  });
  return [
    h("button.button.quiet", { type: "button", onclick: () => input.click() }, icon(symbol), name),
    input,
  ];
}

/** Fields behind a button. Folding them changes nothing, so the button counts what they hold. */
function foldout(symbol, name, fields) {
  const element = h("div.fields.stack", { hidden: true }, fields);
  const number = h("span.count");
  const button = h(
    "button.button.quiet",
    { type: "button", "aria-expanded": false },
    icon(symbol),
    name,
    number,
  );
  button.addEventListener("click", () => {
    element.hidden = !element.hidden;
    button.ariaExpanded = !element.hidden;
    element.querySelector("input, textarea, select").focus();
  });
  return { element, button, count: (it) => (number.textContent = it || "") };
}
