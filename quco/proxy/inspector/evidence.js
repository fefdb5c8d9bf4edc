// The panel that shows what a sentence or a search rests on.

import { byId, counted, element } from "./dom.js";
import { reveal } from "./pane.js";
import { doubtedIn, highlight, purposeOf, reasonOf } from "./verdicts.js";

const NAMES = { rejected: "rejected draft", dropped: "dropped sentence" };
const hint = [...byId("details").children];

export const nameOf = (kind) => NAMES[kind] ?? kind;

export function showSentence(targets, sentence) {
  const cards = sentence.claims.map((claim) => element("section", `card ${claim.status}`,
    claim.relation
      ? element("p", "", element("b", "", claim.head), ` → ${claim.relation} → `, element("b", "", claim.tail))
      : element("p", "", claim.statement || claim.tail),
    element("p", "verdict", reasonOf(claim)),
    claim.snippet && element("blockquote", "", claim.snippet),
    sourceLine(claim.source, claim.source_confidence,
      claim.count != null // an index stops counting at 100
        && (claim.count >= 100 ? "at least " : "") + counted(claim.count, "co-occurrence"))));
  const risk = sentence.risk == null ? "" : ` · risk ${sentence.risk.toFixed(2)}`;
  const why = sentence.kind === "unchecked" ? "It states no checkable fact." : "It could not be read.";
  const text = targets.map((part) => part.textContent).join(" "); // without its Markdown
  show(targets, element("h2", sentence.kind, nameOf(sentence.kind) + risk),
    highlight(element("p", "", text), sentence.claims.flatMap(doubtedIn)), cards, why);
}

export function showSearch(target, { query, reason, passages }) {
  const cards = passages.map((passage) => element("section", "card",
    element("p", "", element("b", "", [passage.title, passage.section].filter(Boolean).join(" › "))),
    element("blockquote", "", passage.text),
    sourceLine(passage.source + (passage.line ? `:${passage.line}` : ""), passage.confidence,
      `score ${passage.score.toFixed(2)}`, passage.via && `linked from ${passage.via.title}`)));
  show([target], element("h2", "", `A search ${purposeOf({ reason })}`), element("p", "", query), cards, "Nothing relevant was found.");
}

export function closeEvidence() {
  if (byId("evidence").contains(document.activeElement)) document.querySelector(".chosen")?.focus();
  choose([], hint);
}

function show(targets, heading, subject, cards, withoutCards) {
  choose(targets, [heading, subject, ...(cards.length ? cards : [element("p", "hint", withoutCards)])]);
  reveal(targets[0]); // on a phone, the panel has just taken its room
}

function choose(targets, details) {
  for (const chosen of document.querySelectorAll(".chosen")) chosen.classList.remove("chosen");
  for (const target of targets) target.classList.add("chosen");
  byId("details").replaceChildren(...details);
  byId("evidence").classList.toggle("open", targets.length > 0);
  byId("evidence").scrollTop = 0;
}

function sourceLine(place, confidence, ...more) {
  const rating = confidence == null ? "" : `confidence ${confidence.toFixed(2)}`;
  return element("p", "source", [place, rating, ...more].filter(Boolean).join(" · "));
}

byId("close").addEventListener("click", closeEvidence);
