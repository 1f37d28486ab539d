// The page for a new question, and the same page for an earlier one that is being edited.

import { panels, runRequest } from "../api.js";
import { fill, h, sync } from "../dom.js";
import { draft as draftNamed } from "../drafts.js";
import { refreshHistory } from "../history.js";
import { avatar, pill } from "../marks.js";
import { counted, titled } from "../words.js";
import { attachTexts } from "./attachments.js";
import { composer } from "./composer.js";

const MOST_AVATARS = 6;
const EXAMPLES = [
  [
    "Plan a city's transport",
    "Design a sustainable urban transportation system for a city of 2 million people that halves carbon emissions and stays economically viable",
  ],
  [
    "Choose a database",
    "Which database should a team of four pick for a new invoicing product?",
    "PostgreSQL\nMongoDB\nDynamoDB",
  ],
  [
    "Weigh a rewrite",
    "Our ten-year-old monolith slows every release. Should we rewrite it, split it up or leave it?",
  ],
];

export function homeView() {
  const lead =
    "Several models answer alone, then check each other. You get one answer, how far to trust it, who disagreed and what it cost.";
  return view(draftNamed("new"), "Put it to the panel", lead);
}

/** It has a draft of its own, so a half-written new question is left as it is. */
export function editView(id) {
  const draft = draftNamed(`${id}/edit`);
  const lead = [
    "This starts a new run. ",
    h("a", { href: `#/runs/${id}` }, "The earlier one"),
    " is kept.",
  ];

  async function recall() {
    if (draft.fields.isRecalled) return;
    const { attachments, options, max_cost, sure, blocked, answer_type, ...fields } =
      await runRequest(id);
    draft.set({
      ...fields,
      options: options.join("\n"),
      max_cost: `${max_cost ?? ""}`,
      sure: sure ? `${+(sure * 100).toFixed(6)}` : "",
      ...(answer_type && { type: "schema", schema: JSON.stringify(answer_type, null, 2) }),
      isRecalled: true,
    });
    attachTexts(draft, attachments, blocked ? [blocked, ...blocked.others] : []);
  }

  return view(draft, "Edit and ask again", lead, recall);
}

function view(draft, title, lead, recall) {
  document.title = "moot";
  let served = [];
  const panelOf = () => served.find((it) => it.name === draft.fields.panel) ?? served[0];
  const [notes, picker] = [h("div.notes"), h("div.panels")];
  const examples = !recall && h("div.examples", h("span.muted", "Try"), EXAMPLES.map(example));
  const form = composer(draft, {
    label: "Your question",
    placeholder: "What should the panel decide?",
    action: "Ask",
    panelOf,
    onchange: draw,
  });
  form.element.inert = Boolean(recall); // What is typed before it arrives would be overwritten.

  function draw() {
    const { question, options, panel, follow_up, history } = draft.fields;
    // An example must never take the place of something typed.
    if (examples) examples.classList.toggle("spent", Boolean(question || options));
    for (const radio of picker.querySelectorAll("input"))
      radio.checked = radio.value === panelOf().name;
    const other = panel && served.length > 0 && panelOf().name !== panel && titled(panelOf().name);
    sync(notes, [
      follow_up && [
        "follows",
        [],
        () =>
          h(
            "p.muted",
            "It is a follow-up to ",
            h("a", { href: `#/runs/${follow_up}` }, "an earlier decision"),
            ".",
          ),
      ],
      history?.length && [
        "history",
        [],
        () => h("p.muted", `The ${counted(history.length, "message")} before it will be sent too.`),
      ],
      other && [
        "panel",
        [],
        () => h("p.banner.warn", `${titled(panel)} isn't served here, so ${other} will answer.`),
      ],
    ]);
  }

  function example([name, question, options = ""]) {
    const onclick = () => (draft.set({ question, options }), form.focus());
    return h("button.chip", { onclick }, name);
  }

  async function load() {
    try {
      served = await panels();
      refreshHistory(); // A key may have just been given.
      await recall?.();
      fill(
        picker,
        served.map((it) => choice(it, () => draft.set({ panel: it.name }))),
      );
      form.element.inert = false;
      form.draw();
      if (recall) form.focus();
    } catch (error) {
      const retry = h("button.link", { onclick: load }, "Try again");
      fill(picker, h("p.alert", { role: "alert" }, error.message, " ", retry));
    }
  }

  load();
  const element = h(
    "div.home",
    h("h1", title),
    h("p.lead", lead),
    notes,
    form.element,
    examples,
    h("fieldset", h("legend", "Who to ask"), picker),
  );
  return { element, focus: form.focus };
}

function choice({ name, kind, jury, calibrated, description, members, stages }, onchange) {
  const size = [
    (jury ? "up to " : "") + counted(members.length, "member"),
    stages.length && counted(stages.length, "stage"),
  ];
  return h(
    "label.choice.card",
    h("input", { type: "radio", name: "panel", value: name, onchange }),
    h(
      "div.stack",
      h(
        "div.row",
        h("strong", titled(name)),
        kind === "workflow" && pill("plain", "Workflow"),
        calibrated && pill("plain", "Calibrated"),
      ),
      description && h("p.muted", description),
      h(
        "div.row.roster",
        h(
          "span.avatars",
          members.slice(0, MOST_AVATARS).map((it) => avatar(titled(it.name))),
        ),
        h("span.muted", size.filter(Boolean).join(", ")),
      ),
    ),
  );
}
