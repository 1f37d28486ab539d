// What the page calls things.

export const counted = (number, thing) =>
  `${number.toLocaleString("en")} ${thing}${number === 1 ? "" : "s"}`;

export const percent = (share) => `${Math.round(share * 100)}%`;

/** Rounded down, so that only all of it makes 100%. */
export const shareRead = (share) => `${Math.floor(Math.round(share * 1000) / 10) || "under 1"}%`;

export const titled = (name) =>
  name.replaceAll("_", " ").replace(/^./u, (first) => first.toUpperCase());

export function duration(seconds) {
  const whole = Math.round(seconds);
  if (whole < 60) return `${seconds < 10 ? seconds.toFixed(1) : whole} s`;
  return `${Math.floor(whole / 60)} min${whole % 60 ? ` ${whole % 60} s` : ""}`;
}

export function initials(name) {
  const words = name.match(/\p{L}+|\p{N}+/gu) ?? ["?"];
  if (words.length === 1) return titled([...words[0]].slice(0, 3).join(""));
  const last = words.at(-1);
  return ([...words[0]][0] + (/^\d+$/.test(last) ? last.slice(-2) : [...last][0])).toUpperCase();
}

export function day(date) {
  const midnight = (it) => new Date(it).setHours(0, 0, 0, 0);
  const daysAgo = Math.round((midnight(Date.now()) - midnight(date)) / 86_400_000);
  return (
    ["Today", "Yesterday"][daysAgo] ?? date.toLocaleDateString(undefined, { dateStyle: "medium" })
  );
}

export const clock = (date) => date.toLocaleTimeString(undefined, { timeStyle: "short" });

/** To the cent, or to two figures where that would show too little. */
export function dollars(amount) {
  const places = amount >= 0.1 || !amount ? 2 : 1 - Math.floor(Math.log10(amount));
  return `$${amount.toLocaleString("en", { minimumFractionDigits: places, maximumFractionDigits: places })}`;
}

const MOST_LISTED = 5;
const conjunction = new Intl.ListFormat("en-GB");

export function listed(names) {
  const rest = names.length - MOST_LISTED + 1;
  return conjunction.format(
    rest > 1 ? [...names.slice(0, MOST_LISTED - 1), `${rest} others`] : names,
  );
}

/** Without its provider's prefix. */
export const modelName = (id) => id.slice(id.indexOf(":") + 1);

const ENDINGS = {
  consensus: ["Consensus", "good", "check"],
  vote: ["Decided by vote", "info", "bars"],
  single: ["One member's answer", "plain", "person"],
  review: ["Passed review", "info", "check"],
  decider: ["Decider's call", "plain", "person"],
  human: ["Decided by a person", "plain", "person"],
  forced: ["Forced decision", "warn", "warning"],
  rule: ["Forced by rule", "warn", "warning"],
  decided: ["Decided", "plain", "check"],
  undecided: ["Undecided", "warn", "question"],
  running: ["Running", "accent"],
  paused: ["Your turn", "accent", "pause"],
  blocked: ["Blocked", "bad", "blocked"],
  failed: ["Failed", "bad", "warning"],
  cancelled: ["Cancelled", "plain", "stop"],
};

/** How a run, a summary of one or a stage ended. Only a consensus is green. */
export function ending({ status, decided_by }) {
  const [name, tone, symbol] = ENDINGS[(status === "decided" && decided_by) || status];
  return { name, tone, symbol };
}
