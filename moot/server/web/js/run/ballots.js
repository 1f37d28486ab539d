// One table of the count: a row a position, with its holders and the place that each critic gave it.

import { h } from "../dom.js";
import { avatar, pill, stance, tint } from "../marks.js";
import { listed } from "../words.js";

export function ballots(run, debate, shown) {
  const round = shown.ballots.size ? shown : debate.rounds.findLast((it) => it.ballots.size);
  const voters = [...(round?.asked ?? [])].filter((it) => round.ballots.has(it));
  const keyOf = (wording) => debate.position(wording).label ?? `"${wording}`;
  const rows = new Map((debate.count?.tally ?? []).map((it) => [keyOf(it.position), it]));
  for (const { ranking } of round?.ballots.values() ?? [])
    for (const position of ranking)
      if (!rows.has(keyOf(position))) rows.set(keyOf(position), { position });
  if (rows.size < 2) return null;
  const taken = debate.ending?.status === "decided" && keyOf(debate.ending.position);
  const rankings = voters.map((it) => round.ballots.get(it).ranking.map(keyOf));

  const row = ([key, { position, members = [] }]) =>
    h(
      "tr.tinted",
      tint(debate.position(position)),
      h(
        "th",
        { scope: "row" },
        stance(debate.position(position), position),
        key === taken && pill("accent", "Chosen"),
        members.length > 0 && h("p.muted", `Held by ${listed(members.map(run.nameOf))}`),
      ),
      rankings
        .map((ranking) => ranking.indexOf(key) + 1)
        .map((place) =>
          h(`td.place.${place === 1 ? "first" : ""}`, h("span", place ? `${place}` : "–")),
        ),
    );
  const when =
    round &&
    `${run.titles[round.phase].toLowerCase()}${round.turn > 1 ? ` in turn ${round.turn}` : ""}`;
  const caption = round
    ? `How each member ranked the proposals when ${when}. 1 is best.`
    : "The tally";
  return h(
    "div.ballots.card",
    { tabindex: 0, role: "region", "aria-label": "Ballots", "data-focus": "ballots" },
    h(
      "table",
      h("caption.muted", caption),
      h(
        "thead",
        h(
          "tr",
          h("th", { scope: "col" }, "Position"),

          voters.map((it) =>
            h(
              "th.place",
              { scope: "col" },
              avatar(run.nameOf(it), debate.held(it, round)),
              h("span.unseen", run.nameOf(it)),
            ),
          ),
        ),
      ),
      h("tbody", [...rows].map(row)),
    ),
  );
}
