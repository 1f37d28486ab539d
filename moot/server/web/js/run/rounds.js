// The debate, a round at a time. It is open while the run is live, and one level down after that.

import { h, sync } from "../dom.js";
import { tabs } from "../tabs.js";
import { counted } from "../words.js";
import { ballots } from "./ballots.js";
import { memberRow, writing } from "./member.js";

export function roundsView(run, redraw) {
  const about = h("span.muted");
  const rows = h("ul.members.card");
  const panel = h("div", { role: "tabpanel", "aria-label": "Replies" }, rows);
  const body = h("div.stack");
  const element = h(
    "details.debate",
    { ontoggle: redraw },
    h("summary", h("h2", "The debate"), about),
    body,
  );
  const opened = new Set();
  const isBeingRead = () => element.open && Boolean(rows.querySelector("[open]"));
  let chosen = null;
  let shown = null;

  function draw(debate) {
    const { rounds, version } = debate;
    const members = new Set(
      rounds.flatMap((it) => [...it.asked]).filter((it) => run.seats.has(it)),
    );
    about.textContent = `${counted(members.size, "member")}, ${counted(rounds.length, "round")}`;
    if (!element.open) return;
    const drafting =
      rounds.find((it) => it.replies.values().some((reply) => reply.kind === "draft")) ?? rounds[0];
    const usual = ["decided", "undecided", "paused"].includes(run.status)
      ? drafting
      : rounds.at(-1);
    // A reply that is open is being read, so the round doesn't move on under it.
    const round = [chosen, isBeingRead() && shown, usual].find((it) => rounds.includes(it));
    shown = round;
    function choose(picked) {
      [chosen, shown] = [picked === usual && !run.result ? null : picked, picked];
      redraw();
    }
    const tabName = ({ phase, turn }) => [run.titles[phase], turn > 1 && h("small", ` ${turn}`)];
    sync(body, [
      run.result && ["ballots", [debate, version, round], () => ballots(run, debate, round)],
      ["tabs", [round, rounds.length, usual], () => tabs("Rounds", rounds, round, choose, tabName)],
      ["rows", [], () => panel],
      !run.result && ["ballots", [debate, version, round], () => ballots(run, debate, round)],
    ]);
    const asked = [...round.asked];
    sync(
      rows,
      asked.map((member) => [
        member,
        [
          round,
          round.replies.get(member),
          round.research.get(member),
          round.waits.get(member),
          !round.replies.has(member) && debate.parts.size && version,
          run.status,
          debate.count,
        ],
        () => memberRow(run, debate, round, member, opened),
      ]),
    );
    asked.forEach((member, n) => writing(rows.children[n], round.texts.get(member)));
  }

  return { element, draw, isBeingRead };
}
