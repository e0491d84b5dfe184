import { call, checkSize } from "./api.js";
import { button, element, isolated, text } from "./dom.js";
import { Status } from "./status.js";

/** One chosen file, with its thumbnail. Once it is `ready`, it has a `preview`, and a `face` may be chosen in that. */
export class Shot {
  state = "loading";
  preview = null;
  face = 0;

  constructor(file, picker) {
    Object.assign(this, { file, picker, name: file.name });
    const [ariaLabel, title] = [`Show ${file.name}`, file.name];
    this.thumb = button("", () => picker.select(this), { className: "thumb", ariaLabel, title });
    this.status = new Status(element("div", { className: "status", role: "alert" }));
    const remove = button("✕", () => picker.discard([this]), { className: "remove", ariaLabel: `Remove ${file.name}` });
    this.node = element("li", {}, this.thumb, remove, this.status.node);
  }

  /** The chosen face, for the service. A photo's only face needs no box. */
  get box() {
    return this.preview.boxes.length > 1 ? this.preview.boxes[this.face].join() : "";
  }

  async load() {
    this.status.show();
    this.#become("loading");
    try {
      this.copy ??= await copyOf(this.file);
      this.preview = await call("POST", "preview", { photo: this.copy });
    } catch (error) {
      return this.fail(error);
    }
    const { picture, boxes, clip } = this.preview;
    this.thumb.replaceChildren(element("img", { src: picture, alt: "" }));
    if (!boxes.length && !clip) return this.fail({ message: "no face found", lasting: true });
    if (boxes.length > 1 && this.picker.hasAttribute("must-choose")) this.face = null;
    this.#become("ready");
  }

  fail(error) {
    if (!this.preview) this.thumb.textContent = "!";
    this.problem = `${isolated(this.name)}: ${error.file?.cause ?? error.message}`.replace(/\.?$/, ".");
    this.status.fail({ ...error, message: this.problem }, () => this.load());
    this.problem += error.lasting ? " Remove it with ✕ to go on." : "";
    this.#become("failed");
  }

  /** What the picker's stage shows of it. */
  staged() {
    if (!this.preview) return [this.state === "loading" ? text("Reading…", "busy") : text("No preview")];
    return [element("img", { src: this.preview.picture, alt: this.name }), element("div", { className: "faces" })];
  }

  #become(state) {
    this.state = state;
    if (state === "loading") this.thumb.replaceChildren();
    this.thumb.classList.toggle("busy", state === "loading");
    if (this.node.isConnected) this.picker.changed();
  }
}

/** A copy in memory stays readable if the file changes, and shows at once that a folder is not. */
async function copyOf(file) {
  checkSize(file.size, "it is");
  const content = await file.arrayBuffer().catch(() => {
    throw Object.assign(new Error("can't be read. If it is a folder, choose the photos in it"), { lasting: true });
  });
  return new File([content], file.name);
}
