import { bar, capital, element, percent } from "./dom.js";

const TITLES = { same: "Same person", different: "Different people", unsure: "Not sure" };

/** A card that shows the answer to the latest question only, however late earlier answers arrive. */
export class Answer {
  #turn = 0;

  constructor(card, hint) {
    Object.assign(this, { card, hint });
    this.reset();
  }

  reset() {
    this.#turn += 1;
    this.show("idle", element("p", {}, this.hint));
  }

  async follow(request, then) {
    const turn = (this.#turn += 1);
    this.show("busy", element("p", {}, "Looking…"));
    try {
      const result = await request;
      if (turn === this.#turn) then(result);
    } catch (error) {
      if (turn === this.#turn) this.show("error", element("h2", {}, "No answer"), element("p", {}, error.message));
    }
    if (turn === this.#turn) this.card.scrollIntoView({ block: "nearest" }); // on a phone it is below the photos
  }

  show(tone, ...children) {
    this.card.dataset.tone = tone;
    this.card.replaceChildren(...children);
  }

  showVerdict(result) {
    const crowded = [result.a, result.b].some((side) => side.faces > 1);
    const spread = result.uncertainty < 0.001 ? "under 0.1 points" : `±${(100 * result.uncertainty).toFixed(1)} points`;
    this.show(
      result.verdict,
      element("h2", {}, TITLES[result.verdict]),
      element("p", { className: "figure" }, element("b", {}, percent(result.probability)), "chance of the same person"),
      bar(0, result.probability),
      element("p", { className: "reason" }, reasonFor(result)),
      element("p", { className: "small" }, crowded ? "A photo shows several faces. Only one of them was used." : ""),
      element("p", { className: "small" }, `The chance assumes even odds beforehand. Its uncertainty is ${spread}.`),
    );
  }
}

function reasonFor({ verdict, reason, far, frr }) {
  const oneIn = (rate) => `at most 1 time in ${Math.round(1 / rate).toLocaleString("en")}`;
  if (verdict === "same") return `In calibration, strangers looked this alike ${oneIn(far)}.`;
  if (verdict === "different") return `In calibration, two photos of one person differed this much ${oneIn(frr)}.`;
  return `${capital(reason)}.`;
}
