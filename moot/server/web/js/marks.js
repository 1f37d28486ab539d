// The small marks used all over a run. In the debate, colour stands for a position.

import { h } from "./dom.js";
import { icon } from "./icons.js";
import { inline } from "./markdown.js";
import { initials } from "./words.js";

export const tint = (position) => ({
  "--hue": position?.hue ?? 0,
  "--vivid": position?.label ? 1 : 0,
});

export const badge = (position) =>
  position.label &&
  h("span.badge.tinted", { ...tint(position), title: position.text }, position.label);

export const avatar = (name, position) =>
  h("span.avatar.tinted", { ...tint(position), title: name, "aria-hidden": true }, initials(name));

export const stance = (position, text = position.text) =>
  h("span.stance", badge(position), inline(text));

export const pill = (tone, text, symbol) => h(`span.pill.${tone}`, symbol && icon(symbol), text);
