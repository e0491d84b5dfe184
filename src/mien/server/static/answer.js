import { capital, element, percent, text } from "./dom.js";
import { Status } from "./status.js";

const TITLES = { same: "Same person", different: "Different people", unsure: "Not sure" };
export const BETTER_PHOTO = "a sharp, close photo, facing the camera in good light";
export const mixedUp = (whose) => [
  `The photos of ${whose} seem to show different people.`,
  "Next: remove those of anyone else. Press Clear before each new person.",
];

/** The card that holds an answer. Its `tone` gives its colour and sign. */
export class Answer extends Status {
  show(...children) {
    super.show(...children);
    this.node.dataset.tone = "idle";
  }

  say(tone, title, ...children) {
    this.show(element("h2", {}, element("bdi", {}, title)), ...children);
    this.node.dataset.tone = tone;
  }

  async follow(...request) {
    const ended = super.follow(...request);
    this.node.scrollIntoView({ block: "nearest" }); // on a phone it is below the photos
    await ended;
    this.node.scrollIntoView({ block: "nearest" });
  }

  fail(error, retry) {
    super.fail(error, retry);
    this.say("error", "No answer", ...this.node.children);
  }

  /** Whether all the `pickers` are ready. If not, it shows why, or the `hint`. */
  ready(pickers, hint) {
    const obstacle = pickers.map((picker) => picker.obstacle).find(Boolean);
    if (obstacle?.failed) this.say("error", "No answer", text(obstacle.words));
    else if (obstacle) this.show(text(obstacle.words, obstacle.busy ? "busy" : ""));
    else if (pickers.some((picker) => !picker.shots.length)) this.show(text(hint));
    else return true;
    return false;
  }

  /** `sides` say what the first and the second face are of. */
  showVerdict(result, sides) {
    const spread = result.uncertainty < 0.001 ? "under 0.1" : `±${(100 * result.uncertainty).toFixed(1)}`;
    const figures = [
      `At even odds beforehand, the chance of the same person is ${percent(result.probability)} (${spread} points).`,
      result.reason ? `${capital(result.reason)}.` : "",
    ];
    const details = element("details", {}, element("summary", {}, "Figures"), figures.join(" "));
    const words = inWords(result, sides).map((each) => text(each));
    this.say(result.verdict, TITLES[result.verdict], ...words, details);
  }
}

/** What the verdict means and, if it is `unsure`, what to do next. */
function inWords({ verdict, reason, score, far, frr, may_match }, sides) {
  const oneIn = (rate) => `at most 1 time in ${Math.round(1 / rate).toLocaleString("en")}`;
  if (verdict === "same") return [`In tests, strangers looked this alike ${oneIn(far)}.`];
  if (verdict === "different") return [`In tests, two photos of one person differed this much ${oneIn(frr)}.`];
  if (may_match) return ["These two differ, but another face may match.", "Next: check the other faces."];
  const [, side, fault] = reason.match(/^the (first|second) face (.*?)( \(.*\))?$/) ?? [];
  const whose = sides[side];
  if (fault?.includes("different people")) return mixedUp(whose);
  if (fault) return [`The face of ${whose} ${fault}.`, `Next: replace it with ${BETTER_PHOTO}.`];
  return [
    score > 0 ? "They look alike, but not enough to be sure." : "They look different, but may still be one person.",
    `Next: add ${BETTER_PHOTO}, or check their identity another way.`,
  ];
}
