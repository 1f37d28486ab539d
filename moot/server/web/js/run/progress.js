// What a running panel is doing now, and what it is waiting for.

import { coded, h, sync } from "../dom.js";
import { markdown } from "../markdown.js";
import { counted, dollars, duration, listed, titled } from "../words.js";
import { positionHeading } from "./outcome.js";

export function activity(run) {
  const isBusy = (round) => round && round.replies.size < round.asked.size;
  const debate = run.debates.findLast((it) => isBusy(it.rounds.at(-1))) ?? run.debates.at(-1);
  const round = debate.rounds.at(-1);
  const where = [debate.stage && titled(debate.stage), round?.turn > 1 && `Turn ${round.turn}`];
  return {
    title: [...where, run.titles[round?.phase ?? "guard"]].filter(Boolean).join(" · "),
    heard: round?.replies.size ?? 0,
    asked: round?.asked.size ?? 0,
    settled: run.debates[0].settled,
    calls: run.spent("calls"),
    cost: run.spent("cost"),
    waits: run.debates.flatMap((it) => [...(it.rounds.at(-1)?.waits.values() ?? [])]),
  };
}

/** Shows the answer as it is being written, under the position that it argues for. */
export function writeAnswer(page, run) {
  const element = page.querySelector(".progress .answer");
  const [codePoints = []] = run.debates[0].rounds.at(-1)?.texts.values() ?? [];
  const text = codePoints.join("");
  if (element) sync(element, [["text", [text], () => markdown(text)]]);
}

export function progress(run, { title, heard, asked, settled, calls, cost, waits }) {
  const counts = [
    asked > 1 && `${heard} of ${asked} in`,
    calls && `${counted(calls, "call")}, about ${dollars(cost)} so far`,
  ];
  const waiting = [...Map.groupBy(waits, (it) => it.reason)].map(([reason, same]) => {
    const models = listed([...new Set(same.map((it) => run.modelOf(it.member)))]);
    const longest = duration(Math.max(...same.map((it) => it.seconds)));
    const who = listed(same.map((it) => run.nameOf(it.member)));
    return h(
      "p.banner.warn",
      h("strong", `Waiting for ${models}. `),
      coded(reason),
      ` moot tries ${who} again after ${longest}; you need do nothing yet.`,
    );
  });
  return h(
    "section.progress.card",
    { "--done": asked ? heard / asked : 0 },
    h(
      "div.row",
      h("span.pulse"),
      h("h2", title),
      h("p.muted.counts", counts.filter(Boolean).join(" · ")),
    ),
    settled && h("div", h("p.muted", "The panel has settled on"), positionHeading(settled)),
    settled && h("div.answer"),
    waiting,
  );
}
