// One deliberation, as its events tell it: a panel's whole run, or one attempt at a stage.

const HUES = [270, 50, 175, 335, 140, 230, 15, 300, 85, 200];

const keyOf = ({ start, end }) => `${start} ${end}`;

const isProposal = (entry) => entry?.kind === "draft" || entry?.kind === "synthesis";

export class Debate {
  rounds = [];
  /** The member who breaks a deadlock. A stage seats its members in its own way. */
  decider = null;
  /** The latest `{turn, tally}`. */
  count = null;
  /** The position, once it is final and only its write-up is to come. */
  settled = null;
  /** The closing entry. */
  ending = null;
  /** The stage's place in the result, and what it delivered, as this attempt left them. */
  record = null;
  deliverable = null;
  /** Rises with everything but live text. */
  version = 0;
  /** For each member who reads in parts: each part's entry, or null until it has one. */
  parts = new Map();
  #positions = new Map();
  #numbered = 0;

  constructor(stage, attempt) {
    Object.assign(this, { stage, attempt });
  }

  round({ phase, turn }) {
    if (phase === "research") phase = "analyze"; // Each member goes on to draft in its own time.
    let round = this.rounds.find((it) => it.phase === phase && it.turn === turn);
    if (!round) {
      const byMember = ["replies", "ballots", "research", "texts", "waits"].map((it) => [
        it,
        new Map(),
      ]);
      round = { phase, turn, asked: new Set(), ...Object.fromEntries(byMember) };
      this.rounds.push(round);
    }
    return round;
  }

  begin({ members, ...place }) {
    const round = this.round(place);
    for (const member of members) round.asked.add(member);
    this.rounds = [...this.rounds.filter((it) => it !== round), round];
  }

  divide({ sender, part, parts }) {
    const own = this.parts.get(sender) ?? new Map();
    if (part) own.delete(keyOf(part));
    for (const it of parts) own.set(keyOf(it), null);
    this.parts.set(sender, own);
  }

  write({ member, offset, text, ...place }) {
    const { texts, waits } = this.round(place);
    const codePoints = texts.get(member) ?? [];
    codePoints.length = Math.min(offset, codePoints.length);
    for (const codePoint of text) codePoints.push(codePoint);
    texts.set(member, codePoints);
    waits.delete(member);
  }

  /** A step or a tool's call. A call's entry takes the place of the event that announced it. */
  research(member, item) {
    const { research } = this.round(item);
    // Not by id: a call that a crash cut off is made again under another.
    const key = item.tool ? `${item.tool} ${item.input}` : item.id;
    research.set(member, new Map(research.get(member)).set(key, item));
  }

  hear(entry) {
    const { asked, replies, ballots, texts, waits } = this.round(entry);
    const { sender, kind } = entry;
    asked.add(sender);
    texts.delete(sender);
    waits.delete(sender);
    if (entry.phase === "research") return this.research(sender, entry);
    if (entry.part) return this.#hearPart(entry, replies);
    if (kind === "ballot") ballots.set(sender, entry);
    if (entry.retried) {
      if (replies.get(sender)?.id === entry.id) replies.delete(sender);
    } else if (kind !== "ballot" || replies.get(sender)?.kind !== "critique")
      replies.set(sender, entry);
  }

  /** A member's parts count as one reply, once they are all in. */
  #hearPart(entry, replies) {
    const { sender, phase, part, retried } = entry;
    const parts = [
      ...this.parts
        .get(sender)
        .set(keyOf(part), retried ? null : entry)
        .values(),
    ];
    if (parts.includes(null)) replies.delete(sender);
    else replies.set(sender, { kind: "parts", id: entry.id, sender, phase, parts });
  }

  /** Only the server's tally says which wordings are one position, such as `1,000` and `1000`. */
  tallied(turn, tally) {
    this.count = { turn, tally };
    for (const { position, members } of tally) {
      const wordings = [position, ...members.map((it) => this.proposal(it)?.position ?? position)];
      const known = new Set(wordings.map((it) => this.#positions.get(it)).filter(Boolean));
      const [one = this.#next(position)] = known;
      for (const [wording, it] of this.#positions) if (known.has(it)) wordings.push(wording);
      for (const wording of wordings) this.#positions.set(wording, one);
    }
  }

  // Letters would clash with the labels that members are shown.
  #next(text) {
    return { text, hue: HUES[this.#numbered % HUES.length], label: `P${++this.#numbered}` };
  }

  /** A wording's position. It has a label and a colour only once a tally has counted it. */
  position(text) {
    return this.#positions.get(text) ?? { text };
  }

  /** The member's latest proposal, or the latest by the end of `round`. */
  proposal(member, round = this.rounds.at(-1)) {
    const soFar = this.rounds.slice(0, this.rounds.indexOf(round) + 1);
    return soFar.map((it) => it.replies.get(member)).findLast(isProposal);
  }

  held(member, round) {
    const proposal = this.proposal(member, round);
    return proposal && !proposal.cannot_decide ? this.position(proposal.position) : null;
  }

  get entries() {
    return this.rounds
      .flatMap((it) => [...it.research.values(), it.replies])
      .flatMap((it) => [...it.values()])
      .flatMap((it) => it.parts ?? it);
  }

  get drafts() {
    return this.entries.filter((it) => it.kind === "draft");
  }
}
