// Claims that open on the passages behind them.

import { disclosure, h } from "../dom.js";
import { icon } from "../icons.js";
import { link } from "../markdown.js";

const locationOf = ({ source, place }) => [source, place].filter(Boolean).join(", ");

/** `ids` are those of its evidence. `about` goes under it, before their sources. */
export function claim(run, content, ids, about, remembered) {
  const passages = ids.map((it) => run.evidence.get(it)).filter(Boolean);
  const [first, ...more] = passages;
  const sources =
    first &&
    h(
      "span.sources",
      icon("quote"),
      locationOf(first),
      more.length > 0 && ` and ${more.length} more`,
    );
  const said = [content, (about || sources) && h("span.about.muted", about, sources)];
  return first
    ? disclosure("details.claim", said, () => h("div", passages.map(passage)), remembered)
    : h("div.claim", said);
}

/** A quote is marked within what stands round it. A tool's result has nothing round it. */
function passage({ text, surroundings = "", ...where }) {
  const at = surroundings.indexOf(text);
  const location = locationOf(where);
  const marked =
    at < 0
      ? text
      : [surroundings.slice(0, at), h("mark", text), surroundings.slice(at + text.length)];
  return h(
    "figure.passage",
    h("blockquote.verbatim", { dir: "auto", tabindex: 0 }, marked),
    at < 0 && surroundings && h("p.verbatim.muted", `In context:\n${surroundings}`),
    h("figcaption.muted", link({ href: where.source, raw: location }, location)),
  );
}

/** Evidence on its own: its source, and a line that opens on all of it. */
export const excerpt = (it) =>
  disclosure(
    "details.claim",
    [
      h("span.clamped", it.text.slice(0, 200)),
      h("span.about.muted", h("span.sources", icon("quote"), locationOf(it))),
    ],
    () => passage(it),
  );
