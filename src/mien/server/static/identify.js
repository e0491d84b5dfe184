import { Answer } from "./answer.js";
import { call } from "./api.js";
import { $, bar, capital, counted, element, percent } from "./dom.js";

const probe = $("#probe");
const answer = new Answer($("#identity"), "The answer appears here once there is a photo.");

function check() {
  const name = $("#claim").value.trim();
  if (!probe.files.length) return answer.reset();
  if (!name) return answer.follow(call("POST", "identify", { photo: probe.files }), showSearch);
  answer.follow(call("POST", "verify", { a: probe.files, name }), (result) => {
    answer.showVerdict(result);
    answer.card.prepend(element("p", { className: "small" }, "Checked against ", element("bdi", {}, name)));
    probe.mark(result.a.box);
  });
}

function showSearch({ name, reason, candidates, members, face }) {
  const rows = candidates.map((candidate) =>
    element(
      "li",
      { className: candidate.name === name ? "named" : "" },
      element("span", {}, element("bdi", {}, candidate.name)),
      bar(0, candidate.probability),
      element("span", {}, percent(candidate.probability)),
    ),
  );
  const caveat = "Each chance is for that pair alone, at even odds. A name needs more evidence in a larger gallery.";
  answer.show(
    name === null ? "unsure" : "same",
    element("h2", {}, element("bdi", {}, name ?? "Not recognised")),
    element("p", {}, reason ? `${capital(reason)}.` : `Found among ${counted(members, "person", "people")}.`),
    element("ul", { className: "ranks", ariaLabel: "Closest members" }, ...rows),
    element("p", { className: "small" }, face.faces > 1 ? "The photo shows several faces. Only one was used." : ""),
    element("p", { className: "small" }, rows.length ? caveat : ""),
  );
  probe.mark(face.box);
}

probe.addEventListener("photos", check);
$("#claim-form").addEventListener("submit", (event) => {
  event.preventDefault();
  check();
});
