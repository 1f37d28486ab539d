// The text of drafts' attachments, in IndexedDB: it is too large for the drafts' own storage.

const STORE = "texts";
const ORPHAN_MILLISECONDS = 86_400_000;
// Also for a browser that won't store them.
const held = new Map();
let database;

const outcome = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = request.oncomplete = () => resolve(request.result);
    request.onerror = request.onabort = () => reject(request.error);
  });

function open() {
  const request = indexedDB.open("moot");
  request.onupgradeneeded = () => request.result.createObjectStore(STORE);
  return outcome(request);
}

/** The result of the request that `act` makes; undefined if the store can't be used. */
async function transact(act) {
  try {
    const transaction = (await (database ??= open())).transaction(STORE, "readwrite");
    const request = act(transaction.objectStore(STORE));
    await outcome(transaction);
    return request?.result;
  } catch {
    return undefined;
  }
}

// `crypto.randomUUID` is missing where the page is served over plain HTTP.
export const newId = () => [Date.now(), ...crypto.getRandomValues(new Uint32Array(3))].join("-");

export function keepText(id, text) {
  held.set(id, text);
  return transact((store) => store.put(text, id));
}

export const textOf = async (id) => held.get(id) ?? transact((store) => store.get(id));

export function dropTexts(ids) {
  for (const id of ids) held.delete(id);
  return transact((store) => ids.forEach((id) => store.delete(id)));
}

/** Drops what closed tabs left behind. A recent text may belong to a tab that is still open. */
export async function sweepTexts(inUse) {
  const ids = (await transact((store) => store.getAllKeys())) ?? [];
  const isOld = (id) => Date.now() - parseInt(id) > ORPHAN_MILLISECONDS;
  await dropTexts(ids.filter((id) => isOld(id) && !inUse.includes(id)));
}
