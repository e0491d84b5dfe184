import "./picker.js";
import { call, service } from "./api.js";
import { $ } from "./dom.js";
import { listPeople } from "./gallery.js";
import "./identify.js";
import { offerRates } from "./verify.js";

const views = [...document.querySelectorAll("[data-view]")];
const current = () => views.find((view) => `#${view.dataset.view}` === location.hash) ?? views[0];

function route() {
  const name = current().dataset.view;
  for (const view of views) view.hidden = view !== current();
  for (const link of $("nav").children) link.ariaCurrent = link.hash === `#${name}` ? "page" : null;
  for (const part of document.querySelectorAll("[data-needs-gallery]")) part.hidden = service.gallery === false;
  $("#no-gallery").hidden = service.gallery !== false || name === "verify";
  if (name === "gallery" && service.gallery) listPeople();
}

/** Files dropped beside the pickers, or pasted, fill the empty ones. The browser would leave the page for them. */
function share(files) {
  const pickers = [...current().querySelectorAll("photo-picker")];
  if (files.length === pickers.length) pickers.forEach((picker, index) => picker.set([files[index]]));
  else if (files.length) (pickers.find((picker) => !picker.files.length) ?? pickers.at(-1)).set([...files]);
}

addEventListener("dragover", (event) => event.preventDefault());
addEventListener("drop", (event) => {
  event.preventDefault();
  if (!event.target.closest("photo-picker")) share(event.dataTransfer.files);
});
addEventListener("paste", (event) => share(event.clipboardData.files));
addEventListener("hashchange", route);

route();
try {
  Object.assign(service, await call("GET", "health"));
  offerRates(service.least_far);
  route();
} catch (error) {
  $("#offline").textContent = error.message;
}
