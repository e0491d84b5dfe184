import { call, service, unlock } from "./api.js";
import { stopCamera } from "./camera.js";
import { $ } from "./dom.js";
import "./enroll.js";
import { identify } from "./identify.js";
import { listPeople } from "./people.js";
import { Status } from "./status.js";
import { offerRates } from "./verify.js";

const views = [...document.querySelectorAll("[data-view]")];
const current = () => views.find((view) => `#${view.dataset.view}` === location.hash) ?? views[0];
const connection = new Status($("#offline"));

function route() {
  const name = current().dataset.view;
  for (const view of views) view.hidden = view !== current();
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  for (const part of document.querySelectorAll("[data-needs-gallery]")) part.hidden = service.gallery === false;
  $("#no-gallery").hidden = service.gallery !== false || name === "verify";
  // The gallery may have changed since these were last on show.
  if (name === "gallery" && service.gallery) listPeople();
  if (name === "identify") identify();
}

function connect() {
  connection.follow("Connecting…", () => call("GET", "health"), (health) => {
    Object.assign(service, health);
    $("#key").hidden = !health.needs_key;
    offerRates(health.least_far);
    route();
  });
}

/** Try again what failed for want of the service or its key, if that changes nothing in the gallery. */
function recover() {
  for (const retry of document.querySelectorAll(":is(#offline, .strip) .retry")) retry.click();
}

/** Files dropped beside the pickers, or pasted, fill the empty ones. The browser would leave the page for them. */
function share(files) {
  const pickers = [...current().querySelectorAll("photo-picker")];
  const empty = pickers.filter((picker) => !picker.shots.length);
  if (files.length === empty.length) empty.forEach((picker, index) => picker.add([files[index]]));
  else (empty[0] ?? pickers.at(-1)).add(files);
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!event.target.closest("photo-picker")) share(event.dataTransfer.files);
});
addEventListener("paste", (event) => share(event.clipboardData.files));
addEventListener("hashchange", () => {
  stopCamera();
  for (const dialog of document.querySelectorAll("dialog")) dialog.close();
  route();
});
addEventListener("pagehide", stopCamera);
document.addEventListener("visibilitychange", () => (document.hidden ? stopCamera() : route()));
service.addEventListener("answered", recover);
service.addEventListener("unlocked", () => {
  $("#key").textContent = "Change key";
  recover();
  route();
});
$("#key").addEventListener("click", () => unlock());

route();
connect();
