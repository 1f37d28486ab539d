// A member's calls of its tools, each opening on its result.

import { coded, h } from "../dom.js";
import { pill } from "../marks.js";
import { claim } from "./evidence.js";

export const callsOf = (round, member) =>
  [...(round.research.get(member)?.values() ?? [])].filter((it) => it.tool);

export function toolCalls(run, round, member, memory) {
  const calls = callsOf(round, member);
  function call({ id, kind, tool, input, error, evidence = [] }) {
    const unfinished = run.result ? pill("plain", "Did not finish") : pill("accent", "Running");
    const state = kind
      ? error && h("span", pill("warn", "No result"), " ", coded(error))
      : unfinished;
    const asked = h("span.clamped", { dir: "auto" }, h("strong", tool), " ", h("code", input));
    const ids = evidence.map((it) => it.id);
    return h("li", claim(run, asked, ids, state, { memory, key: id }));
  }
  return calls.length > 0 && h("ul.calls", { "aria-label": "Tool calls" }, calls.map(call));
}
