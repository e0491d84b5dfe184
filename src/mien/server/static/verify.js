import { Answer } from "./answer.js";
import { call } from "./api.js";
import { $, bar, capital, element } from "./dom.js";

const [first, second] = [$("#first"), $("#second")];
const answer = new Answer($("#verdict"), "The answer appears here once both sides have a photo.");

/** Offer only the false-accept rates that the model's calibration supports. */
export function offerRates(least) {
  for (const option of [...$("#far").options]) if (option.value && Number(option.value) < least) option.remove();
}

function compare() {
  $("#explanation").hidden = true;
  if (!first.files.length || !second.files.length) return answer.reset();
  const fields = { a: first.files, b: second.files, far: $("#far").value, explain: "true" };
  answer.follow(call("POST", "verify", fields), (result) => {
    answer.showVerdict(result);
    first.mark(result.a.box);
    second.mark(result.b.box);
    explain(result.explanation);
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
