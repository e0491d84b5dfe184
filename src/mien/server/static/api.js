import { $, ask } from "./dom.js";

const PATIENCE = 30_000; // milliseconds, and one more for each 100 bytes to upload
const MESSAGES = {
  busy: "The service is busy.",
  door_key: "This key can't see or change the gallery. That needs the main key.",
  gallery_unavailable: "The gallery is unavailable just now.",
  unauthorized: "This needs the service's key.",
};

let key = "";
let prompt = null;
let dismissals = 0;

/** What /health said. The events are "answered", after any success, and "unlocked", after a key is entered. */
export const service = new EventTarget();

/** Call the service, asking for its key if it wants one. A failure throws an Error with a message to show. */
export async function call(method, path, fields = {}) {
  const dismissed = dismissals;
  for (;;) {
    const used = key;
    const [status, answer] = await send(method, path, fields);
    if (status === 200) {
      service.dispatchEvent(new Event("answered"));
      return answer;
    }
    const locked = ["unauthorized", "door_key"].includes(answer.error);
    const why = answer.error === "door_key" ? MESSAGES.door_key : key && "That key was refused.";
    if (locked && (used !== key || (dismissed === dismissals && (await unlock(why))))) continue;
    const lasting = !locked && status < 500 && ![408, 429].includes(status); // trying again would not help
    throw Object.assign(new Error(MESSAGES[answer.error] ?? answer.detail), answer, { locked, lasting });
  }
}

async function send(method, path, fields) {
  const body = method === "POST" ? formOf(fields) : undefined;
  const size = [...(body?.values() ?? [])].reduce((sum, value) => sum + (value.size ?? 0), 0);
  checkSize(size, "Together the files are");
  const address = body ? path : `${path}?${new URLSearchParams(fields)}`;
  const timeout = new AbortController();
  const timer = setTimeout(() => timeout.abort(), PATIENCE + size / 100);
  try {
    const headers = key ? { Authorization: `Bearer ${key}` } : {};
    const response = await fetch(address, { method, body, headers, signal: timeout.signal });
    const ours = response.headers.get("content-type") === "application/json"; // a proxy may answer instead
    return ours ? [response.status, await response.json()] : [502, { detail: `Error ${response.status} on the way.` }];
  } catch {
    throw new Error(timeout.signal.aborted ? "The service took too long to answer." : "The service can't be reached.");
  } finally {
    clearTimeout(timer);
  }
}

export function checkSize(size, subject) {
  if (!(size > service.max_upload)) return;
  throw Object.assign(new Error(`${subject} over the limit of ${service.max_upload / 1e6} MB.`), { lasting: true });
}

function formOf(fields) {
  const form = new FormData();
  for (const [name, values] of Object.entries(fields)) for (const value of [values].flat()) form.append(name, value);
  return form;
}

/** Resolves to whether a key was entered. Requests that need one share a prompt. */
export function unlock(why = "") {
  const input = $("#unlock input");
  $("#unlock .error").textContent = why;
  prompt ??= ask($("#unlock")).then((choice) => {
    if (choice) key = input.value.trim();
    else dismissals += 1;
    [input.value, prompt] = ["", null];
    if (choice) service.dispatchEvent(new Event("unlocked"));
    return Boolean(choice);
  });
  return prompt;
}
