// What both pages show of a verdict: its reason in plain words, and the doubted words in their text.

const SENTENCES = {
  stated: "A source says this.",
  entailed: "A source says this in other words.",
  co_occur: "The sources mention these names together.",
  other_value: "A source gives another value.",
  other_role: "A source names someone else in this role.",
  denied: "A source says that this is not so.",
  opposite: "A source says the opposite.",
  contradicted: "A source says something else.",
  missing_value: "It has a name or number that is in none of the sources.",
  not_stated: "The sources do not say this.",
  never_together: "No source mentions these names together.",
  chance: "The sources mention these names together only by chance.",
  maybe_chance: "The sources may mention these names together only by chance.",
  off_topic: "No source connects this with the question.",
  rests_on_doubt: "It follows from an earlier sentence that has no support.",
  too_rare: "The sources mention these names together too seldom.",
  no_phrase: "No source has this wording.",
  unconfirmed: "No source clearly says this, and none speaks against it.",
  near: "A source has both names, but may not say this about them.",
  unrelated: "The sources are not about this subject.",
  only_told: "Only the conversation says this.",
  inexact: "The corpus could not count these names exactly.",
};

/** The other codes' reasons come with their details, and are sentences already. */
export const reasonOf = ({ code, reason }) =>
  SENTENCES[code] ?? `${reason.charAt(0).toUpperCase()}${reason.slice(1)}`.replace(/(?<![.!?])$/, ".");

export const purposeOf = ({ reason }) => (reason === "unsupported claim" ? "to check a doubted sentence" : "for the question");

export const doubtedIn = ({ status, doubted, relation, tail }) =>
  status !== "unsupported" ? [] : doubted?.length ? doubted : relation ? [tail] : [];

/** Wraps the first place of each doubted phrase in `mark`, within one of the element's texts. */
export function highlight(element, phrases) {
  for (const phrase of new Set(phrases.filter(Boolean))) {
    const whole = new RegExp(`(?<![\\p{L}\\p{N}])${phrase.replace(/[\\^$.*+?()[\]{}|/]/g, "\\$&")}(?![\\p{L}\\p{N}])`, "u");
    const texts = document.createTreeWalker(element, NodeFilter.SHOW_TEXT);
    let at = -1;
    while (at < 0 && texts.nextNode()) at = texts.currentNode.data.search(whole);
    if (at < 0) {
      if (/\s/.test(phrase)) highlight(element, phrase.split(/\s+/)); // it runs across markup
      continue;
    }
    const range = new Range();
    range.setStart(texts.currentNode, at);
    range.setEnd(texts.currentNode, at + phrase.length);
    range.surroundContents(document.createElement("mark"));
  }
  return element;
}

/** An element of the tree that the server makes of Markdown. */
export function built(node) {
  if (typeof node === "string") return node;
  const made = document.createElement(node.tag);
  for (const [name, value] of Object.entries(node.attributes)) made.setAttribute(name, value);
  for (const child of node.children) made.append(built(child));
  return made;
}
