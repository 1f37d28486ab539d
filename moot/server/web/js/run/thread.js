// The runs that this one follows, its follow-ups, and the form for the next.

import { panels } from "../api.js";
import { composer } from "../ask/composer.js";
import { disclosure, h } from "../dom.js";
import { draft } from "../drafts.js";
import { inline } from "../markdown.js";
import { ending, titled } from "../words.js";

/** Only the last `mostShown` are in view, so that a long thread does not push the answer down. */
export function links(label, runs, mostShown = runs.length) {
  const older = runs.slice(0, Math.max(runs.length - mostShown, 0));
  const link = (run) =>
    h(
      "li",
      h(
        "a",
        { href: `#/runs/${run.run_id}` },
        h("span.asked", { dir: "auto" }, run.question),
        h(
          "span.muted",
          ending(run).name,
          run.status === "decided" && run.position && [": ", inline(run.position).textContent],
        ),
      ),
    );
  return (
    runs.length > 0 &&
    h(
      "nav.thread",
      { "aria-label": label },
      h("p.muted", label),
      older.length > 0 &&
        disclosure("details", h("span.muted", `${older.length} before these`), () =>
          h("ol", older.map(link)),
        ),
      h("ol", runs.slice(older.length).map(link)),
    )
  );
}

export function followUp(run) {
  let panel = null;
  const form = composer(draft(`${run.id}/follow-up`), {
    label: "Your follow-up question",
    placeholder: "What should they weigh next?",
    action: "Follow up",
    followUp: run.id,
    panelOf: () => panel,
  });
  const about = h("p.muted", "The panel is given this thread and its attachments.");
  panels().then(
    (served) => {
      panel = served.find((it) => it.name === run.panel) ?? served[0];
      if (panel.name !== run.panel)
        about.append(` This run's panel isn't served here, so ${titled(panel.name)} will answer.`);
      form.draw();
    },
    () => draft(`${run.id}/follow-up`).set({ panel: run.panel }),
  );
  return h("section.follow-up", h("div.heading", h("h2", "Follow up"), about), form.element);
}
