import { call } from "./api.js";
import { $, ask, button, confirm, element, isolated } from "./dom.js";
import { Status } from "./status.js";

const FITS = { same: "matches the others", unsure: "is a weak match", different: "does not match the others" };
const status = new Status($("#member .status"));
const newName = $("#rename-form input");

/** Show a member's templates, to remove one or rename the member. `onChange` is called after either. */
export function showMember(name, onChange) {
  const change = (progress, ...request) =>
    status.follow(progress, () => call(...request).finally(() => onChange()), (result) => load(result.name ?? name));

  async function remove(id) {
    const sure = await confirm(`Remove this photo of ${isolated(name)}?`, "Its template is erased for good.", "Remove");
    if (sure) change("Removing…", "DELETE", "templates", { name, id });
  }

  function load(current) {
    name = $("#member h2 bdi").textContent = newName.value = current;
    $("#templates").replaceChildren();
    status.follow("Loading…", () => call("GET", "templates", { name }), ({ templates }) => {
      const rows = templates.map((each, index) => {
        const options = { className: "remove", ariaLabel: `Remove photo ${index + 1}`, hidden: templates.length < 2 };
        return element("li", {}, element("span", {}, describe(each)), button("Remove", () => remove(each.id), options));
      });
      $("#templates").replaceChildren(...rows);
    });
  }

  $("#rename-form").onsubmit = (event) => {
    event.preventDefault();
    change("Renaming…", "POST", "rename", { name, new: newName.value });
  };
  load(name);
  ask($("#member"));
}

function describe({ enrolled, used, quality, fit }) {
  const when = enrolled && new Date(enrolled).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
  const remark = quality.fault ?? FITS[fit?.verdict] ?? "is clear enough";
  return `${when ?? "Date unknown"}: the face ${remark}${used ? "" : ", and is not used"}.`;
}
