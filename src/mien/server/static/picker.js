import { service } from "./api.js";
import { takePhoto } from "./camera.js";
import { $, markFaces } from "./dom.js";
import { Shot } from "./shot.js";

/** Holds the `shots` of one person, and fires "photos" when they, or the faces chosen in them, change. */
class PhotoPicker extends HTMLElement {
  shots = [];
  #shown = null;

  connectedCallback() {
    this.label = this.getAttribute("label");
    this.append($("#picker").content.cloneNode(true));
    Object.assign(this, { role: "group", ariaLabel: this.label });
    this.#part(".caption").textContent = this.label;

    const input = this.#part("input");
    input.onchange = () => {
      this.add(input.files);
      input.value = "";
    };
    this.#part(".well").onclick = this.#part("[data-does=add]").onclick = () => input.click();
    this.#part("[data-does=camera]").onclick = () =>
      takePhoto().then(
        (photo) => this.add(photo ? [photo] : []),
        (error) => this.#complain(error.message),
      );
    this.#part("[data-does=clear]").onclick = () => {
      this.discard(this.shots);
      this.#part(".well").focus();
    };
    this.ondragover = () => this.classList.add("over");
    this.ondragleave = () => this.classList.remove("over");
    this.ondrop = ({ dataTransfer }) => {
      this.classList.remove("over");
      this.add(dataTransfer.files);
    };
  }

  /** Why its photos can't be sent yet, or null. */
  get obstacle() {
    const first = (test) => this.shots.find(test);
    const failed = first((shot) => shot.state === "failed");
    if (failed) return { words: `${this.label}, ${failed.problem}`, failed };
    if (first((shot) => shot.state === "loading")) return { words: "Reading the photos…", busy: true };
    const crowded = first((shot) => shot.face === null);
    return crowded ? { words: `${crowded.name} shows several faces. Click the right one.`, crowded } : null;
  }

  get files() {
    return this.shots.map((shot) => shot.copy);
  }

  get boxes() {
    return this.shots.map((shot) => shot.box);
  }

  add(files) {
    const most = service.max_files / 2; // a comparison has two sides
    if (this.shots.length + files.length > most) return this.#complain(`Choose at most ${most} files.`);
    const added = [...files].map((file) => new Shot(file, this));
    this.shots = [...this.shots, ...added];
    this.#part(".strip").append(...added.map((shot) => shot.node));
    this.#shown = added[0] ?? this.#shown;
    for (const shot of added) shot.load();
  }

  discard(shots) {
    for (const shot of shots) shot.node.remove();
    this.shots = this.shots.filter((shot) => !shots.includes(shot));
    this.changed();
  }

  changed() {
    this.#complain("");
    this.select(this.shots.includes(this.#shown) ? this.#shown : this.shots[0]);
    this.dispatchEvent(new Event("photos"));
  }

  /** Put a shot on the stage. `labels` go under its faces. */
  select(shot = this.#shown, labels = []) {
    const [stage, boxes] = [this.#part(".stage"), shot?.preview?.boxes ?? []];
    const focused = stage.contains(document.activeElement);
    this.#shown = this.shots.includes(shot) ? shot : null;
    this.classList.toggle("filled", this.shots.length > 0);
    for (const each of this.shots) each.thumb.ariaCurrent = each === shot;
    stage.replaceChildren(...(this.#shown?.staged() ?? []));
    const several = boxes.length > 1 && `${boxes.length} faces. Click the one you mean.`;
    this.#part(".hint").textContent = this.#shown ? several || (shot.preview?.clip ? "One frame of a clip." : "") : "";
    if (!this.#shown?.preview) return;
    const faces = boxes.map((box, index) => ({ box, label: labels[index] }));
    markFaces(stage, shot.preview.size, faces, shot.face, (index) => {
      if (index === shot.face) return;
      shot.face = index;
      this.changed();
    });
    if (focused) stage.querySelector("[aria-pressed=true]")?.focus({ preventScroll: true });
  }

  #complain(message) {
    this.#part(":scope > .error").textContent = message;
  }

  #part(selector) {
    return this.querySelector(selector);
  }
}

customElements.define("photo-picker", PhotoPicker);

/** Send a request. If the service blames one file of those in the `pickers`, by field, show that on its thumbnail. */
export async function blaming(pickers, request) {
  const sent = Object.fromEntries(Object.entries(pickers).map(([field, picker]) => [field, picker.shots]));
  try {
    return await request;
  } catch (error) {
    sent[error.file?.field]?.[error.file.index]?.fail(error);
    throw error;
  }
}
