// A sentence beside its evidence, with the buttons that mark its verdict.

import { built, doubtedIn, highlight, reasonOf } from "../inspector/verdicts.js";
import { ask, byId, linkButton, make, minute } from "./parts.js";

const OUTCOMES = {
  flagged: "Flagged",
  dropped: "Dropped",
  repaired: "Repaired",
  discarded: "Discarded draft",
  passed: "Not flagged",
  failed: "Check failed",
};
const MARKS = {
  flagged: { right: "Right: an error", wrong: "Wrong: a false alarm" },
  passed: { right: "Right: no error", wrong: "Wrong: a missed error" },
};
const QUESTION_CHARS = 240;
const SAVE_MS = 10_000;

/** `page` has `filter(changes)`, and `marked()`, which is told of each saved mark. */
export function card(sentence, page) {
  const { outcome, claims, risk, replacement } = sentence;
  const status = claims[0]?.status ?? (outcome === "passed" ? "unchecked" : "unsupported");
  const isGone = ["repaired", "dropped", "discarded"].includes(outcome);
  const verdict = [OUTCOMES[outcome], sentence.code, risk !== null && `risk ${risk}`];
  const [own, better] = sentence.trees.map((tree) => tree.map(built));
  const doubted = claims.flatMap(doubtedIn);
  const said = make(
    "div",
    { className: "said" },
    make("p", { className: "verdict" }, verdict.filter(Boolean).join(" · ")),
    make("div", { className: "text" }, highlight(make(isGone ? "del" : "div", {}, ...own), doubted)),
    replacement && make("div", { className: "text" }, make("ins", {}, ...better)),
  );
  const telling = claims.filter((claim, n) => claim.status === status && isNew(claim, claims.slice(0, n)));
  const evidence = make(
    "div",
    { className: "evidence" },
    ...telling.flatMap((claim) => grounds(claim, telling.length > 1, sentence, page)),
    !claims.length && make("p", { className: "hint" }, "It states no checkable fact."),
  );
  return make(
    "article",
    { id: `sentence-${sentence.id}`, className: `card ${status}`, tabIndex: -1, ariaLabel: sentence.text.slice(0, QUESTION_CHARS) },
    heading(sentence, page),
    said,
    evidence,
    !["discarded", "failed"].includes(outcome) && marking(sentence, page),
  );
}

export const ending = (question) =>
  question.length > QUESTION_CHARS ? `…${question.slice(-QUESTION_CHARS)}` : question;

const gist = ({ reason, evidence, closest }) => JSON.stringify([reason, evidence, closest]);
const isNew = (claim, earlier) => earlier.every((other) => gist(other) !== gist(claim));

function heading({ question, time, key, model, mode, answer, seconds }, page) {
  const took = seconds.total !== undefined && `${seconds.total.toFixed(2)} s`;
  return make(
    "header",
    {},
    make("h3", { title: question, dir: "auto" }, ending(question) || "(no question)"),
    make(
      "p",
      { className: "source" },
      `${[minute(time), key, model, mode, took].filter(Boolean).join(" · ")} · `,
      linkButton("Whole answer", () => page.filter({ answer, show: "all", code: "", page: "" }), answer),
    ),
  );
}

function grounds(claim, isPart, sentence, page) {
  const quotes = claim.evidence ?? claim.closest;
  const quoted = ({ text, source, title, section }) => {
    const place = [title || source, section].filter(Boolean).join(" › ");
    const isFiled = sentence.page && source.startsWith(sentence.page);
    return make(
      "blockquote",
      { className: claim.evidence ? "" : "closest" },
      make("span", { dir: "auto" }, text),
      make(
        "footer",
        { className: "source" },
        isFiled ? linkButton(place, () => page.filter({ page: sentence.page }), `Only ${sentence.page}`) : place,
        /^https?:\/\//i.test(source) && make("a", { href: source, rel: "noreferrer", target: "_blank" }, "Open"),
      ),
    );
  };
  return [
    make(
      "p",
      { className: "hint" },
      isPart && claim.statement && `“${claim.statement}” `,
      reasonOf(claim),
      claim.closest?.length > 0 && " The closest text:",
    ),
    ...quotes.map(quoted),
  ];
}

function marking(sentence, page) {
  const failure = make("span", { className: "error", role: "alert" });
  const buttons = Object.entries(MARKS[sentence.outcome] ?? MARKS.flagged).map(([value, text]) =>
    make("button", { type: "button", value, onclick: (event) => event.detail > 1 || press(value) }, text),
  );
  const show = () => buttons.forEach((button) => (button.ariaPressed = button.value === sentence.mark));
  let saving = Promise.resolve(); // one at a time, so that the last press is the one that is kept
  const press = (value) => (saving = saving.then(() => toggle(value)));

  async function toggle(value) {
    const body = JSON.stringify({ id: sentence.id, mark: value === sentence.mark ? null : value });
    try {
      sentence.mark = (await ask("marks", {}, { method: "POST", body, signal: AbortSignal.timeout(SAVE_MS) })).mark;
      failure.textContent = "";
      byId("status").textContent = sentence.mark ? `Marked ${sentence.mark}.` : "Mark removed.";
      page.marked();
    } catch (error) {
      failure.textContent = `Not saved: ${error.message}`;
    }
    show();
  }

  show();
  return make("div", { className: "marks", role: "group", ariaLabel: "The verdict is" }, ...buttons, failure);
}

export function onKey(event) {
  const here = event.target.closest("article");
  if (!here || event.ctrlKey || event.metaKey || event.altKey) return;
  const press = (mark) => event.repeat || here.querySelector(`button[value="${mark}"]`)?.click();
  const actions = {
    j: () => (here.nextElementSibling ?? byId("more")).focus(),
    k: () => here.previousElementSibling?.focus(),
    r: () => press("right"),
    w: () => press("wrong"),
  };
  actions[event.key]?.();
}
