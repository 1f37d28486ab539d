// The server's HTTP routes.

import { askForKey, storedKey } from "./key.js";

export class ApiError extends Error {
  /** `status` is 0 if no response came. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** A successful response. Where the server wants a key, this asks for one and tries again. */
async function request(path, { body, headers, isBackground, ...options } = {}) {
  for (;;) {
    const key = storedKey();
    const response = await fetch(path, {
      ...options,
      cache: "no-store",
      body: body && JSON.stringify(body),
      headers: {
        ...headers,
        ...(body && { "Content-Type": "application/json" }),
        ...(key && { Authorization: `Bearer ${key}` }),
      },
    }).catch(() => {
      throw new ApiError("The server can't be reached. Check that moot serve is running.", 0);
    });
    if (response.ok) return response;
    const mayAsk = response.status === 401 && !isBackground;
    if (mayAsk && (storedKey() !== key || (await askForKey(Boolean(key))))) continue;
    throw new ApiError(await explanation(response), response.status);
  }
}

async function explanation(response) {
  if (response.status === 401) return "This server needs an API key.";
  const { detail } = await response.json().catch(() => ({}));
  return typeof detail === "string"
    ? detail
    : `The server answered with status ${response.status}.`;
}

const json = async (path, options) => (await request(path, options)).json();
const runPath = (id) => `/runs/${encodeURIComponent(id)}`;
let served;

/** The default comes first. */
export async function panels() {
  served ??= (await json("/panels")).sort((one, other) => other.default - one.default);
  return served;
}

export const listRuns = (query) =>
  json(`/runs?${new URLSearchParams(query)}`, { isBackground: true });

export const startRun = (body, key) =>
  json("/runs", { method: "POST", body, headers: { "Idempotency-Key": key } });

export const estimateRun = (body) => json("/estimate", { method: "POST", body });

export const resumeRun = (id, body) => request(`${runPath(id)}/resume`, { method: "POST", body });

export const cancelRun = (id) => request(`${runPath(id)}/cancel`, { method: "POST" });

export const deleteRun = (id, withFollowUps) =>
  request(`${runPath(id)}?with_follow_ups=${withFollowUps}`, { method: "DELETE" });

export const runThread = (id) => json(`/page${runPath(id)}/thread`);

export const runRequest = (id) => json(`/page${runPath(id)}/request`);

export const readFile = (body) => json("/page/read/file", { method: "POST", body });

export const leftOutOf = (body) => json("/page/read/listing", { method: "POST", body });

export const readFolder = (body) => json("/page/read/folder", { method: "POST", body });

export const runRecord = async (id) => (await request(`${runPath(id)}/markdown`)).blob();

export const runEvents = (id, lastId, signal) =>
  request(`/page${runPath(id)}/events`, {
    signal,
    headers: lastId ? { "Last-Event-ID": lastId } : {},
  });
