import { call } from "./api.js";
import { $, button, confirm, counted, isolated, text } from "./dom.js";
import { folded, listPeople } from "./people.js";
import { blaming } from "./picker.js";
import { Status } from "./status.js";

const [newcomer, nameField, submit] = [$("#newcomer"), $("#name"), $("#enroll-form .primary")];
const status = new Status($("#enrolment"));

function enroll(force = false) {
  const obstacle = newcomer.shots.length ? newcomer.obstacle : { words: "Choose a photo first." };
  if (obstacle?.crowded) newcomer.select(obstacle.crowded);
  if (obstacle) return status.show(text(obstacle.words, "error"));
  const [typed, shots] = [nameField.value, newcomer.shots];
  const fields = { photo: newcomer.files, box: newcomer.boxes, force };

  async function request() {
    const name = force ? typed : await agreedName(typed);
    return name && blaming({ photo: { shots } }, call("POST", "enroll", { ...fields, name }));
  }

  function done(result) {
    if (!result) return;
    // Whatever was typed or added meanwhile stays, and so do the photos if any was refused.
    if (!result.refused.length) newcomer.discard(shots);
    if (!newcomer.shots.length && nameField.value === typed) nameField.value = "";
    const insist = nameField.value === typed && newcomer.shots === shots && result.refused.length > 0;
    if (insist) nameField.value = result.name;
    status.show(...report(result), insist ? button("Enrol anyway", () => enroll(true)) : "");
    listPeople();
  }

  submit.disabled = true;
  status.follow("Enrolling…", request, done, () => enroll(force)).finally(() => (submit.disabled = false));
}

/** The name to enrol under, or null. A name that is in use, in any spelling, needs the user's consent. */
async function agreedName(typed) {
  const alike = (await call("GET", "people")).filter(({ name }) => folded(name) === folded(typed));
  const member = alike.find(({ name }) => name === typed.trim()) ?? alike[0];
  if (!member) return typed;
  const title = `${isolated(member.name)} is enrolled already`;
  const words = "Add these photos only if it is the same person. For someone else, cancel and use a fuller name.";
  return (await confirm(title, words, "Add photos")) ? member.name : null;
}

function report({ name, added, refused, warning }) {
  const who = isolated(name);
  const outcome = added ? `Enrolled ${counted(added, "photo")} of ${who}.` : `${who} already has these photos.`;
  // The advice at the end of a line is for the command line.
  const plain = (line) => line.replace(/^photo \((.*?)\): /, "$1 ").replace(/; (to insist|if they are one).*/, "");
  const warnings = (warning?.split("\n") ?? []).map((line) => text(`${plain(line)}.`, "error"));
  return [added || !refused.length ? text(outcome) : "", ...warnings];
}

/** An old outcome doesn't stand beside new input. */
const forget = () => submit.disabled || status.show();

newcomer.addEventListener("photos", forget);
nameField.addEventListener("input", forget);
$("#enroll-form").addEventListener("submit", (event) => {
  event.preventDefault();
  enroll();
});
