import { Answer, BETTER_PHOTO, mixedUp } from "./answer.js";
import { call } from "./api.js";
import { snapshot, startCamera, stopCamera } from "./camera.js";
import { $, bar, capital, counted, element, isolated, markFaces, percent, text } from "./dom.js";
import { blaming } from "./picker.js";

const PAUSE = 250; // milliseconds between live frames
const [probe, claim, live] = [$("#probe"), $("#claim"), $("#live")];
const answer = new Answer($("#identity"));
const labelOf = ({ name }) => name ?? "Unknown";

/** A claimed name is checked only `onPurpose`, since failed checks are limited. */
export function identify(onPurpose = false) {
  if (!live.hidden) return;
  probe.select();
  if (!answer.ready([probe], "The answer appears here once there is a photo.")) return;
  const name = claim.value.trim();
  if (!name) return search();
  if (!onPurpose) return answer.show(text(`Press Check to compare with ${isolated(name)}.`));
  const request = () => blaming({ a: probe }, call("POST", "verify", { a: probe.files, box: probe.boxes, name }));
  answer.follow("Checking…", request, (result) => {
    answer.showVerdict(result, { first: "the person to identify", second: `${isolated(name)} in the gallery` });
    answer.node.prepend(text(`Checked against ${isolated(name)}`, "small"));
  });
}

/** Name every face of a single photo. Several photos, or a clip, are of one person. */
function search() {
  const [shot, ...others] = probe.shots;
  const all = !others.length && !shot.preview.clip;
  const fields = { photo: probe.files, ...(all ? { face: "all" } : { box: probe.boxes }) };
  const request = () => blaming({ photo: probe }, call("POST", "identify", fields));
  answer.follow("Searching…", request, (result) => {
    if (all) probe.select(shot, result.faces.map(labelOf));
    showSearch(all ? result.faces[shot.face] : result);
    if (result.faces?.length > 1) answer.node.prepend(text("The face outlined in yellow", "small"));
  });
}

function showSearch({ name, reason, candidates, members }) {
  const rows = candidates.map((candidate) =>
    element(
      "li",
      { className: candidate.name === name ? "named" : "" },
      element("span", {}, element("bdi", {}, candidate.name)),
      bar(0, candidate.posterior),
      element("span", {}, percent(candidate.posterior)),
    ),
  );
  const closest = element("ul", { className: "ranks" }, ...rows);
  const details = rows.length ? element("details", {}, element("summary", {}, "Closest members"), closest) : "";
  const words = name === null ? whyNot(reason, members) : [`Found among ${counted(members, "person", "people")}.`];
  answer.say(name === null ? "unsure" : "same", name ?? "Not recognised", ...words.map((each) => text(each)), details);
}

function whyNot(reason, members) {
  if (!members) return ["Nobody is enrolled yet."];
  if (reason.includes("different people")) return mixedUp("this person");
  const why = reason.includes("false-accept") ? "Nobody in the gallery looks enough like this face" : capital(reason);
  return [`${why}.`, `Next: ask for their name and check it, or try ${BETTER_PHOTO}.`];
}

function showLive(on) {
  [live.hidden, probe.hidden, $("#claim-form").hidden] = [!on, on, on];
  $("#go-live").textContent = on ? "Stop live camera" : "Start live camera";
  markFaces(live, [4, 3], []);
}

/** Name the faces in one frame after another. A failure stops the camera, so no old label stays on a new face. */
async function watch() {
  const video = $("#live video");
  const { signal, playing } = startCamera(video);
  signal.addEventListener("abort", () => (showLive(false), identify()));
  showLive(true);
  answer.show(text("Starting the camera…", "busy"));
  try {
    await playing;
    while (!signal.aborted) {
      const size = [video.videoWidth, video.videoHeight];
      const late = setTimeout(() => signal.aborted || showFrame(size, null), 8 * PAUSE);
      const faces = await call("POST", "identify", { photo: await snapshot(video), face: "all" })
        .then((result) => result.faces)
        .catch((error) => (error.error === "bad_image" ? [] : Promise.reject(error))) // a covered lens
        .finally(() => clearTimeout(late));
      if (!signal.aborted) showFrame(size, faces);
      await new Promise((resolve) => setTimeout(resolve, PAUSE));
    }
  } catch (error) {
    if (signal.aborted) return;
    stopCamera();
    answer.fail(error, watch);
  }
}

/** `faces` is null while the answer is overdue. */
function showFrame(size, faces) {
  markFaces(live, size, (faces ?? []).map((each) => ({ box: each.face.box, label: labelOf(each) })));
  const names = faces?.map((each) => each.name).filter(Boolean);
  const state = JSON.stringify([faces?.length, names]);
  if (answer.node.firstChild?.state === state) return; // a screen reader would repeat it
  if (!faces) answer.show(text("Waiting for the service…", "busy"));
  else if (!faces.length) answer.show(text("Nobody is in view."));
  else {
    const tally = text(`Recognised ${names.length} of ${counted(faces.length, "face")} in view.`);
    answer.say(names.length === faces.length ? "same" : "unsure", names.join(", ") || "Not recognised", tally);
  }
  answer.node.firstChild.state = state;
}

probe.addEventListener("photos", () => (live.hidden ? identify(true) : stopCamera()));
claim.addEventListener("input", () => identify());
$("#go-live").addEventListener("click", () => (live.hidden ? watch() : stopCamera()));
$("#claim-form").addEventListener("submit", (event) => {
  event.preventDefault();
  identify(true);
});
