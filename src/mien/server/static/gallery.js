import { call } from "./api.js";
import { $, ask, counted, element } from "./dom.js";

const SHOWN = 100;
const newcomer = $("#newcomer");
let people = [];

function tell(message, failed = false) {
  Object.assign($("#gallery-status"), { textContent: message, className: failed ? "error" : "" });
}

export async function listPeople() {
  try {
    people = await call("GET", "people");
    show();
  } catch (error) {
    tell(error.message, true);
  }
}

function show() {
  const wanted = $("#filter").value.trim().toLowerCase();
  const found = people.filter(({ name }) => name.toLowerCase().includes(wanted));
  const rows = found.slice(0, SHOWN).map(({ name, templates }) =>
    element(
      "li",
      {},
      element("bdi", {}, name),
      element("span", { className: "small" }, counted(templates, "photo")),
      element("button", { ariaLabel: `Remove ${name}`, onclick: () => remove(name) }, "Remove"),
    ),
  );
  $("#people").replaceChildren(...rows);
  $("#count").textContent = people.length ? counted(people.length, "person", "people") : "Nobody is enrolled yet";
  $("#more").textContent = found.length > SHOWN ? `Showing ${SHOWN} of ${counted(found.length, "name")}.` : "";
}

async function remove(name) {
  $("#confirm bdi").textContent = name;
  if (!(await ask($("#confirm")))) return;
  try {
    await call("DELETE", `people?${new URLSearchParams({ name })}`);
    tell(`Removed ${name}.`);
  } catch (error) {
    tell(error.message, true);
  }
  await listPeople();
  $("#filter").focus({ preventScroll: true });
}

async function enroll(event) {
  event.preventDefault();
  if (!newcomer.files.length) return tell("Choose a photo first.", true);
  const button = $("#enroll-form .primary");
  button.disabled = true;
  tell("Enrolling…");
  try {
    const { name, added, warning } = await call("POST", "enroll", { name: $("#name").value, photo: newcomer.files });
    const done = added ? `Enrolled ${counted(added, "photo")} of ${name}.` : `${name} already has these photos.`;
    tell(warning ?? done, Boolean(warning));
    newcomer.set([]);
    $("#name").value = "";
    await listPeople();
  } catch (error) {
    tell(error.message, true);
  } finally {
    button.disabled = false;
  }
}

$("#filter").addEventListener("input", show);
$("#enroll-form").addEventListener("submit", enroll);
