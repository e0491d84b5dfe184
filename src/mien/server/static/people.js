import { call } from "./api.js";
import { $, button, confirm, counted, element, isolated, text } from "./dom.js";
import { showMember } from "./member.js";
import { Status } from "./status.js";

const PAGE = 25;
const order = new Intl.Collator(undefined, { numeric: true }).compare;
const status = new Status($("#listing"));
const PLAIN = { ß: "ss", æ: "ae", œ: "oe", ø: "o", ł: "l", đ: "d", ı: "i", ς: "σ" };
let people = null; // until the service has said who there is
let page = 0;

/** A name as someone might type it: in any case, and without accents or apostrophes. */
export const folded = (name) =>
  name
    .replace(/['‘’ʼ`´]/g, "")
    .normalize("NFKD")
    .toLowerCase()
    .replace(/[\u0300-\u036f\p{Cf}]/gu, "")
    .replace(/[ßæœøłđıς]/g, (letter) => PLAIN[letter])
    .replace(/[\s\p{Pd}]+/gu, " ")
    .trim();

/** Fetch the list again, and then show the `news`. If that fails, the old list does not stay. */
export function listPeople(news = "") {
  const request = () => call("GET", "people").catch((error) => (showPeople(null), Promise.reject(error)));
  return status.follow("Loading the list…", request, (listed) => {
    showPeople(listed.map((each) => ({ ...each, key: folded(each.name) })).sort((a, b) => order(a.name, b.name)));
    if (news) status.show(text(news));
  });
}

function showPeople(listed = people) {
  people = listed;
  const words = folded($("#filter").value).split(" ");
  const found = (people ?? []).filter(({ key }) => words.every((word) => key.includes(word)));
  page = Math.max(0, Math.min(page, Math.ceil(found.length / PAGE) - 1));
  const [from, to] = [page * PAGE, Math.min((page + 1) * PAGE, found.length)];
  const rows = found.slice(from, to).map(({ name, templates }) =>
    element(
      "li",
      {},
      element("bdi", {}, name),
      button(counted(templates, "photo"), () => showMember(name, listPeople), { ariaLabel: `Details of ${name}` }),
      button("Remove", () => remove(name), { className: "remove", ariaLabel: `Remove ${name}` }),
    ),
  );
  $("#people").replaceChildren(...(people?.length && !rows.length ? [element("li", {}, "No name matches.")] : rows));
  const count = people?.length ? counted(people.length, "person", "people") : "Nobody is enrolled yet";
  $("#count").textContent = people ? count : "People";
  $("#pager").hidden = found.length <= PAGE;
  $("#pager span").textContent = `${from + 1}–${to} of ${counted(found.length, "name")}`;
  [$("#previous").disabled, $("#next").disabled] = [from === 0, to === found.length];
}

async function remove(name) {
  const warning = "All their templates are erased. This can't be undone.";
  if (!(await confirm(`Remove ${isolated(name)}?`, warning, "Remove"))) return;
  $("#filter").focus();
  status.follow(`Removing ${isolated(name)}…`, async () => {
    // If they have gone already, perhaps in a request that timed out, that is as good.
    await call("DELETE", "people", { name }).catch((error) => error.error === "unknown_person" || Promise.reject(error));
    listPeople(`Removed ${isolated(name)}.`);
  });
}

function turnTo(wanted) {
  page = wanted;
  showPeople();
}

$("#filter").addEventListener("input", () => turnTo(0));
$("#previous").addEventListener("click", () => turnTo(page - 1));
$("#next").addEventListener("click", () => turnTo(page + 1));
