import { $, ask } from "./dom.js";

let key = "";
let unlocking = null;

/** What /health said. */
export const service = {};

/** Call the service, asking for its key if it wants one. A failure throws an Error with a message to show. */
export async function call(method, path, fields) {
  const body = fields && formOf(fields);
  for (;;) {
    const used = key;
    const headers = used ? { Authorization: `Bearer ${used}` } : {};
    const response = await fetch(path, { method, body, headers }).catch(() => {
      throw new Error("The service can't be reached.");
    });
    if (response.ok) return response.json();
    if (response.status === 401 && (used !== key || (await unlock()))) continue;
    const problem = await response.json().catch(() => ({ detail: `The service answered ${response.status}.` }));
    throw new Error(response.status === 401 ? "This needs the service's API key." : problem.detail);
  }
}

function formOf(fields) {
  const form = new FormData();
  let size = 0;
  for (const [name, values] of Object.entries(fields)) {
    for (const value of [values].flat().filter((each) => each !== "")) {
      form.append(name, value);
      size += value.size ?? 0;
    }
  }
  if (size > service.max_upload) throw new Error(`The files are over the limit of ${service.max_upload / 1e6} MB.`);
  return form;
}

function unlock() {
  const input = $("#unlock input");
  $("#unlock .error").textContent = key && "That key was refused.";
  unlocking ??= ask($("#unlock")).then((choice) => {
    key = choice && input.value.trim();
    input.value = "";
    unlocking = null;
    return Boolean(choice);
  });
  return unlocking;
}
