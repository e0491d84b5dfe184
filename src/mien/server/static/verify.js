import { Answer } from "./answer.js";
import { call } from "./api.js";
import { $, bar, capital, element } from "./dom.js";
import { blaming } from "./picker.js";

const [first, second] = [$("#first"), $("#second")];
const answer = new Answer($("#verdict"));

/** Offer only the false-accept rates that the model's calibration supports. */
export function offerRates(least) {
  for (const option of [...$("#far").options]) if (option.value && Number(option.value) < least) option.remove();
}

function compare() {
  $("#explanation").hidden = true;
  if (!answer.ready([first, second], "The answer appears here once both sides have a photo.")) return;
  const box = [...first.boxes, ...second.boxes];
  const fields = { a: first.files, b: second.files, box, far: $("#far").value, explain: "true" };
  const request = () => blaming({ a: first, b: second }, call("POST", "verify", fields));
  answer.follow("Comparing…", request, (result) => {
    const { a, b } = result.explanation.strays;
    const strays = [...a.map((index) => first.shots[index]), ...b.map((index) => second.shots[index])];
    for (const shot of strays) shot.fail({ message: "seems to show someone other than the rest", lasting: true });
    if (strays.length) return;
    answer.showVerdict(result, { first: "the first person", second: "the second person" });
    if (result.verdict !== "unsure") explain(result.explanation);
  });
}

function explain({ regions, picture }) {
  const most = Math.max(...Object.values(regions).map(Math.abs)) || 1;
  const ranked = Object.entries(regions).sort(([, a], [, b]) => Math.abs(b) - Math.abs(a));
  const rows = ranked.map(([name, weight]) =>
    element(
      "li",
      { className: weight < 0 ? "against" : "" },
      element("span", {}, capital(name)),
      bar(0.5, 0.5 + weight / most / 2),
      element("span", { className: "small" }, weight < 0 ? "against" : "for"),
    ),
  );
  $("#regions").replaceChildren(...rows);
  $("#explanation img").src = picture;
  $("#explanation").hidden = false;
}

first.addEventListener("photos", compare);
second.addEventListener("photos", compare);
$("#far").addEventListener("change", compare);
compare();
