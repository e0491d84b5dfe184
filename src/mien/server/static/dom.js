// Everything shown is built from nodes and text. The page's policy forbids assigning HTML at all.

export const $ = (selector) => document.querySelector(selector);

export function element(tag, properties, ...children) {
  const node = Object.assign(document.createElement(tag), properties);
  node.append(...children);
  return node;
}

export const text = (words, className = "") => element("p", { className }, words);

export const button = (label, onclick, properties) =>
  element("button", { type: "button", onclick, ...properties }, label);

/** Keeps a name in any script from reordering the words around it. */
export const isolated = (name) => `\u2068${name}\u2069`;

/** A track that is filled between two fractions. */
export function bar(from, to) {
  const fill = element("span", {});
  fill.style.left = `${100 * Math.min(from, to)}%`;
  fill.style.width = `${100 * Math.abs(to - from)}%`;
  return element("span", { className: "bar", ariaHidden: "true" }, fill);
}

/** Never rounded to certainty. */
export function percent(probability) {
  if (probability > 0.999) return ">99.9%";
  return probability < 0.001 ? "<0.1%" : `${(100 * probability).toFixed(1)}%`;
}

export const counted = (count, one, many = `${one}s`) => `${count.toLocaleString("en")} ${count === 1 ? one : many}`;

export const capital = (text) => text.charAt(0).toUpperCase() + text.slice(1);

/** Show a dialog, and resolve to the value of the button that closes it. */
export function ask(dialog) {
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => dialog.addEventListener("close", () => resolve(dialog.returnValue), { once: true }));
}

export function confirm(title, words, action) {
  $("#confirm h2").textContent = title;
  $("#confirm p").textContent = words;
  $("#confirm .primary").textContent = action;
  return ask($("#confirm"));
}

/** Draw `faces`, each with a `box` and maybe a `label`, on a stage whose picture has this size. */
export function markFaces(stage, [width, height], faces, chosen, onChoice) {
  const marks = faces.map(({ box: [x, y, across, down], label }, index) => {
    const ariaLabel = label ?? `Face ${index + 1} of ${faces.length}`;
    const caption = label ? element("bdi", {}, label) : "";
    const mark = onChoice
      ? button(caption, () => onChoice(index), { className: "face", ariaLabel, ariaPressed: index === chosen })
      : element("div", { className: "face" }, caption);
    const shares = { left: x / width, top: y / height, width: across / width, height: down / height };
    for (const [side, share] of Object.entries(shares)) mark.style[side] = `${100 * share}%`;
    return mark;
  });
  stage.style.setProperty("--shape", width / height);
  stage.querySelector(".faces").replaceChildren(...marks);
}
