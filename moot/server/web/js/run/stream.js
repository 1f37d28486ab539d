// Follows a run's events. `EventSource` can't send a key, so the stream is read with fetch.

import { ApiError, runEvents } from "../api.js";

const FIRST_RETRY_MILLISECONDS = 500;
const LONGEST_RETRY_MILLISECONDS = 5000;

/** Applies events to `run` until it ends or pauses, picking up where a lost connection left off. */
export async function follow(run, signal, onChange) {
  let delay = FIRST_RETRY_MILLISECONDS;
  while (!signal.aborted) {
    try {
      const response = await runEvents(run.id, run.lastEventId, signal);
      run.isOffline = false;
      onChange();
      for await (const { id, data } of frames(response.body)) {
        run.apply(JSON.parse(data));
        run.lastEventId = id ?? run.lastEventId;
        delay = FIRST_RETRY_MILLISECONDS;
        onChange();
      }
      if (run.result) return;
    } catch (error) {
      if (signal.aborted) return;
      const mayPass =
        error instanceof ApiError &&
        (error.status === 0 || error.status === 429 || error.status >= 500);
      if (!mayPass) throw error;
      run.isOffline = true;
      onChange();
    }
    await new Promise((resolve) => setTimeout(resolve, delay));
    delay = Math.min(2 * delay, LONGEST_RETRY_MILLISECONDS);
  }
}

/** The whole events in a stream of server-sent events. One that was cut off is dropped. */
async function* frames(body) {
  const reader = body.pipeThrough(new TextDecoderStream()).getReader();
  let unfinished = "";
  let frame = {};
  for (;;) {
    const { value, done } = await reader.read().catch(() => {
      throw new ApiError("The connection was lost.", 0);
    });
    if (done) return;
    const lines = value.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    for (const line of lines.map((it) => it.trimEnd())) {
      if (line.startsWith("id:")) frame.id = line.slice("id:".length).trim();
      else if (line.startsWith("data:"))
        frame.data = (frame.data ?? "") + line.slice("data:".length);
      else if (!line) {
        if (frame.data) yield frame;
        frame = {};
      }
    }
  }
}
