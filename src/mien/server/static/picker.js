import { takePhoto } from "./camera.js";
import { $ } from "./dom.js";

/** Holds the photos of one person in `files`, and fires "photos" when they change. */
class PhotoPicker extends HTMLElement {
  files = [];
  #adding = false;

  connectedCallback() {
    const label = this.getAttribute("label");
    this.append($("#picker").content.cloneNode(true));
    Object.assign(this, { role: "group", ariaLabel: label });
    this.#part("b").textContent = label;

    const input = this.#part("input");
    const choose = (adding) => {
      this.#adding = adding;
      input.click();
    };
    input.onchange = () => {
      if (input.files.length) this.set([...(this.#adding ? this.files : []), ...input.files]);
      input.value = "";
    };
    this.#part(".well").onclick = () => choose(false);
    this.#part("[data-does=add]").onclick = () => choose(true);
    this.#part("[data-does=camera]").onclick = () => this.#photograph();
    this.#part("[data-does=clear]").onclick = () => {
      this.set([]);
      this.#part(".well").focus();
    };
    // Browsers can't show every format that the service reads.
    const preview = this.#part("img");
    preview.onload = () => (preview.hidden = false);

    this.ondragover = () => this.classList.add("over");
    this.ondragleave = () => this.classList.remove("over");
    this.ondrop = ({ dataTransfer }) => {
      this.classList.remove("over");
      if (dataTransfer.files.length) this.set([...dataTransfer.files]);
    };
  }

  set(files) {
    this.files = files;
    const [first] = files;
    const preview = this.#part("img");
    URL.revokeObjectURL(preview.src);
    preview.hidden = true;
    if (first) preview.src = URL.createObjectURL(first);
    else preview.removeAttribute("src");
    this.classList.toggle("filled", Boolean(first));
    this.#part(".prompt").textContent = first ? "Choose another" : "Drop or choose";
    this.#part("bdi").textContent = files.length > 1 ? `${files.length} files` : (first?.name ?? "");
    this.#part("[data-does=add]").hidden = this.#part("[data-does=clear]").hidden = !first;
    this.#part(".error").textContent = "";
    this.mark(null);
    this.dispatchEvent(new Event("photos"));
  }

  /** Outline the face that was used. */
  async mark(box) {
    const preview = this.#part("img");
    const outline = this.#part("rect");
    outline.setAttribute("width", 0);
    if (!box || !(await preview.decode().then(() => true, () => false))) return;
    this.#part(".marks").setAttribute("viewBox", `0 0 ${preview.naturalWidth} ${preview.naturalHeight}`);
    const [x, y, width, height] = box;
    for (const entry of Object.entries({ x, y, width, height, rx: width / 12 })) outline.setAttribute(...entry);
  }

  async #photograph() {
    try {
      const photo = await takePhoto();
      if (photo) this.set([photo]);
    } catch (error) {
      this.#part(".error").textContent = error.message;
    }
  }

  #part(selector) {
    return this.querySelector(selector);
  }
}

customElements.define("photo-picker", PhotoPicker);
