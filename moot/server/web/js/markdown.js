// Outside text as elements. It is parsed and then built node by node, so none of it is ever HTML.

import { Marked, Tokenizer } from "../vendor/marked/marked.esm.js";
import { h } from "./dom.js";

// Emphasis counts only around whole words, so `12*15*10` and `__init__.py` read as written.
const BEFORE_EMPHASIS = /^[\s([{"'“‘—–\u3000-\u9fff\uff00-\uffef]?$/;
const AFTER_EMPHASIS = /^[^\w*(]?$/;
const NUMBER_ALONE = /^ *(\d+[.)]|[-+*]) *(\n\n|\n?$)/;
const LINK = /^(https?:\/\/|mailto:)/i;

// A rule that returns nothing is off; one that returns false is marked's own.
const off = () => undefined;
const parser = new Marked({
  breaks: true,
  tokenizer: {
    html: off,
    tag: off,
    def: off,
    del: off,
    escape: off,
    list: (source) => (NUMBER_ALONE.test(source) ? undefined : false),
    blockquote: (source) => (/^ *>\s/.test(source) ? false : undefined),
    emStrong(source, masked, before = "") {
      if (source[0] !== "*" || !BEFORE_EMPHASIS.test(before)) return;
      const token = Tokenizer.prototype.emStrong.call(this, source, masked, before);
      if (token && AFTER_EMPHASIS.test(source.charAt(token.raw.length))) return token;
    },
  },
});

const BUILDERS = {
  space: () => null,
  br: () => h("br"),
  hr: () => h("hr"),
  text: (it) => (it.tokens ? built(it.tokens) : it.raw),
  paragraph: (it) => h("p", built(it.tokens)),
  blockquote: (it) => h("blockquote", built(it.tokens)),
  strong: (it) => h("strong", built(it.tokens)),
  em: (it) => h("em", built(it.tokens)),
  codespan: (it) => h("code", it.text),
  code: (it) => h("pre", { tabindex: 0 }, h("code", it.text)),
  heading: (it) => h(it.depth < 3 ? "h4" : "h5", built(it.tokens)), // Below the page's own.
  checkbox: (it) => (it.checked ? "☑ " : "☐ "),
  link: (it) => link(it, built(it.tokens)),
  image: (it) => link(it, `Image: ${it.text || it.href}`),
  list,
  table,
};

const built = (tokens) => tokens.map((it) => (BUILDERS[it.type] ?? (() => it.raw))(it));

/** Only to the web or to mail: anything else stays as it was written. */
export function link({ href, raw }, content) {
  const attributes = { href, title: href, target: "_blank", rel: "noopener noreferrer" };
  return LINK.test(href) ? h("a", attributes, content) : raw;
}

/** Items keep their own numbers, which may be years or amounts, unless all have the same. */
function list({ ordered, items }) {
  const numbers = items.map((it) => it.raw.match(/\d*(?=[.)])/)?.[0]);
  const isNumbered = ordered && numbers.some((it) => it !== "1");
  return h(
    ordered ? "ol" : "ul",
    { "--digits": isNumbered ? numbers.reduce((most, it) => Math.max(most, it.length), 1) : 1 },
    items.map((it, n) => h("li", { value: isNumbered ? numbers[n] : null }, built(it.tokens))),
  );
}

function table({ raw, header, rows }) {
  const cellsIn = (line) =>
    line
      .trim()
      .replace(/^\||\|$/g, "")
      .split(/(?<!\\)\|/).length;
  // The parser drops the cells that a row has too many of.
  if (raw.split("\n").some((it) => cellsIn(it) > header.length))
    return BUILDERS.code({ text: raw });
  const row = (tag, cells) =>
    h(
      "tr",
      cells.map((it) => h(tag, { align: it.align }, built(it.tokens))),
    );
  return h(
    "table",
    { tabindex: 0 },
    h("thead", row("th", header)),
    h(
      "tbody",
      rows.map((it) => row("td", it)),
    ),
  );
}

function orVerbatim(text, parse) {
  try {
    return built(parse(text));
  } catch {
    return h("span.verbatim", text); // Nested too deeply for the stack.
  }
}

export const markdown = (text) =>
  h(
    "div.prose",
    { dir: "auto" },
    orVerbatim(text ?? "", (it) => parser.lexer(it)),
  );

/** One line, such as a position or a finding. */
export const inline = (text) =>
  h(
    "span.inline",
    { dir: "auto" },
    orVerbatim(text, (it) => parser.Lexer.lexInline(it, parser.defaults)),
  );
