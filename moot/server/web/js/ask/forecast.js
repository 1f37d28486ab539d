// What asking will come to: who reads the question, where it goes, and what it should cost.

import { estimateRun } from "../api.js";
import { chosen } from "../dialogs.js";
import { debounced, h, sync } from "../dom.js";
import { icon } from "../icons.js";
import { counted, dollars, listed, modelName } from "../words.js";

const LARGE_DOLLARS = 1;
// A question is priced again only once it has grown by this much, since its files go along.
const STEP_CHARACTERS = 1000;

/** `request` resolves to the body that the draft would be sent as. */
export function forecast(draft, request) {
  const element = h("div.forecast", { "aria-live": "polite" });
  let panel = null;
  let latest = null;
  let shown = null;

  /** Resolves to the estimate for the draft as it now is. */
  function estimate() {
    const { question = "", options = "", lastTry, ...rest } = draft.fields;
    const key = JSON.stringify([
      panel?.name,
      rest,
      Math.ceil((question + options).length / STEP_CHARACTERS),
    ]);
    if (latest?.key !== key) {
      const mine = (latest = {
        key,
        outcome: request().then(estimateRun),
      });
      const show = (it) => latest === mine && ((shown = it), redraw());
      mine.outcome.then(show, () => (show(null), (mine.key = null))); // Asking says what is wrong.
    }
    return latest.outcome;
  }

  const hasQuestion = () => Boolean(draft.fields.question?.trim());
  const estimateSoon = debounced(() => panel && hasQuestion() && estimate(), 300);

  function redraw() {
    sync(element, [
      shown && hasQuestion() && ["price", [shown], () => price(shown)],
      panel && ["readers", [panel], () => readers(panel)],
    ]);
  }

  function draw(asked) {
    panel = asked;
    redraw();
    estimateSoon();
  }

  /** A large run is asked about first. One past its cap is for the server to refuse. */
  async function isAccepted() {
    const { cost, calls, max_cost } = await estimate();
    if (cost < LARGE_DOLLARS || cost > max_cost) return true;
    const about = `That is for about ${counted(calls, "call")}. It can't cost more than ${dollars(max_cost)}.`;
    return chosen(
      `Spend about ${dollars(cost)}?`,
      about,
      "Not now",
      { yes: "Ask the panel" },
      "primary",
    );
  }

  return { element, draw, isAccepted };
}

function price({ cost, calls, max_cost, unpriced, parts }) {
  const isOver = cost > max_cost;
  const cap = isOver
    ? `, which is past the cap of ${dollars(max_cost)}.`
    : `, and at most ${dollars(max_cost)}.`;
  const guess =
    unpriced.length > 0 &&
    ` No price is known for ${listed(unpriced.map(modelName))}, so a cautious one is assumed.`;
  const inParts =
    parts > 0 && ` ${parts} of the calls read the attachments in parts; Settings can skim them.`;
  const text = cost
    ? [h("strong", `About ${dollars(cost)}`), ` for ${counted(calls, "call")}`, cap, guess, inParts]
    : `About ${counted(calls, "call")}, with no bill.`;
  return h(`p.price.${isOver ? "over" : ""}`, icon("coin"), h("span", text));
}

function readers({ members, sent_to }) {
  const models = [...new Set(members.map((it) => modelName(it.model)))].join(", ");
  const where = sent_to.length
    ? `It leaves moot's machine for ${sent_to.join(", ")}.`
    : "Nothing leaves moot's machine.";
  return h(
    "p.readers",
    icon(sent_to.length ? "cloud" : "lock"),
    h("span", `Read by ${models}. ${where}`),
  );
}
