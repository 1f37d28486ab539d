// A run, folded from its events. Nothing here touches the page.

import { modelName, titled } from "../words.js";
import { Debate } from "./debate.js";

const LONGEST_ROLE = 28;

export class Run {
  question = null;
  panel = "";
  startedAt = null;
  options = [];
  attachments = [];
  /** What no member was shown of the conversation before it. */
  omitted = [];
  /** What to call each phase. */
  titles = {};
  seats = new Map();
  /** By id: checked quotes, with what stands round them, and tools' results. */
  evidence = new Map();
  stages = new Map();
  debates = [];
  /** What people told failed stages. */
  notes = [];
  /** Null while the run is going. */
  result = null;
  /** False for a run from before costs were kept. */
  isPriced = true;
  lastEventId = null;
  isOffline = false;
  #usage = new Map();
  #roles = new Map();

  constructor(id) {
    this.id = id;
  }

  get status() {
    return this.result?.status ?? "running";
  }

  get isWorkflow() {
    return this.stages.size > 0;
  }

  /** So far, with the requests that are in flight. */
  spent(what) {
    return [...this.#usage.values()].reduce((sum, it) => sum + it[what], 0);
  }

  /** What to call a member: its role if that is short and its own, or else its name. */
  nameOf = (member) => {
    const role = this.seats.get(member)?.role;
    if (role?.length <= LONGEST_ROLE && this.#roles.get(role) === 1) return role;
    return /[-.]/.test(member) ? member : titled(member);
  };

  modelOf = (member) => modelName(this.seats.get(member)?.model ?? "");

  apply(event) {
    switch (event.type) {
      case "started":
        return this.#start(event);
      case "resumed":
        this.result = null;
        break;
      case "result":
        return this.#end(event);
      case "text":
        return this.#debate(event).write(event);
      case "request":
        this.#usage.set(event.id, event.usage);
        this.#debate(event).rounds.at(-1)?.waits.delete(event.member);
        break;
      case "wait":
        this.#changed(event).round(event).waits.set(event.member, event);
        break;
      case "tool":
        return this.#changed(event).research(event.member, event);
      case "phase":
        return event.members.length && this.#changed(event).begin(event);
      case "message":
        return this.#hear(this.#changed(event.message.payload), event.message);
      case "tally":
        return this.#changed(event).tallied(event.turn, event.tally);
      case "position":
        this.#changed(event).settled = event.position;
        break;
      case "pause":
        return this.#pause(event.pause);
      case "stage_started":
        this.#changed(event);
        this.stages.set(event.result.name, event.result);
        break;
      case "stage_complete":
      case "gate_failure":
        return this.#record(this.#changed(event), event.result);
    }
  }

  lastDebateOf(stage) {
    return this.debates.findLast((it) => it.stage === (stage ?? undefined));
  }

  #start({ question, panel, stages, titles }) {
    Object.assign(this, { question, panel, titles });
    for (const name of stages) this.stages.set(name, { name, status: "pending", attempts: 0 });
    this.debates.push(new Debate());
  }

  #end({ result, priced }) {
    Object.assign(this, { result, isPriced: priced });
    for (const stage of result.stages) {
      const debate = this.debates.find(
        (it) => it.stage === stage.name && it.attempt === stage.attempts,
      );
      if (debate && stage.status !== "running") this.#record(debate, stage);
      this.stages.set(stage.name, stage);
    }
    if (!this.isWorkflow && result.tally.length)
      this.debates[0].tallied(result.turns, result.tally);
    for (const debate of this.debates) debate.version++;
  }

  #pause({ stage, deliverable }) {
    if (deliverable) this.lastDebateOf(stage).deliverable = deliverable;
  }

  #record(debate, record) {
    Object.assign(debate, { record, deliverable: record.deliverable });
    if (record.decision?.tally.length) debate.tallied(record.decision.turns, record.decision.tally);
    this.stages.set(record.name, record);
  }

  #debate({ stage, attempt }) {
    let debate = this.debates.find((it) => it.stage === stage && it.attempt === attempt);
    if (!debate) this.debates.push((debate = new Debate(stage, attempt)));
    return debate;
  }

  #changed(event) {
    const debate = this.#debate(event);
    debate.version++;
    return debate;
  }

  #hear(debate, { sender, receiver, timestamp, payload }) {
    const entry = { ...payload, sender, receiver };
    this.startedAt ??= new Date(timestamp);
    if (entry.usage) this.#usage.set(entry.id, entry.usage);
    for (const it of entry.evidence ?? []) this.evidence.set(it.id, it);
    switch (entry.kind) {
      case "seat":
        if (entry.can_decide) debate.decider = sender;
        if (this.seats.has(sender)) return;
        this.#roles.set(entry.role, (this.#roles.get(entry.role) ?? 0) + 1);
        this.seats.set(sender, entry);
        break;
      case "question":
        if (!debate.stage)
          Object.assign(this, {
            options: entry.options,
            attachments: entry.attachments,
            omitted: entry.omitted ?? [],
          });
        return;
      case "note":
        this.notes.push(entry);
        break;
      case "outcome":
        debate.ending = entry;
        break;
      case "overflow":
        return debate.divide(entry);
      default:
        debate.hear(entry);
    }
  }
}
