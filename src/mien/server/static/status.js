import { button, capital, text } from "./dom.js";

/** A place that tells how the latest request is going. Earlier ones never show, however late they end. */
export class Status {
  #turn = 0;

  constructor(node) {
    this.node = node;
  }

  /** This also drops the request in progress. */
  show(...children) {
    this.#turn += 1;
    this.node.replaceChildren(...children);
  }

  /** Show the `progress` of `request()`, and pass its result to `then`, or offer to `retry` it. */
  async follow(progress, request, then, retry = () => this.follow(progress, request, then)) {
    this.show(text(progress, "busy"));
    const turn = this.#turn;
    const [{ status, value, reason }] = await Promise.allSettled([request()]);
    if (turn !== this.#turn) return;
    if (status === "rejected") return this.fail(reason, retry);
    this.show();
    then?.(value);
  }

  fail({ message, lasting, locked }, retry) {
    const again = lasting ? "" : button(locked ? "Enter key" : "Try again", retry, { className: "retry" });
    this.show(text(capital(message).replace(/\.?$/, "."), "error"), again);
  }
}
