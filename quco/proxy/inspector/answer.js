// A text and the marks on it. The proxy reads the Markdown, and gives a tree of elements.

import { element } from "./dom.js";
import { nameOf, showSentence } from "./evidence.js";
import { changing } from "./pane.js";
import { json } from "./requests.js";
import { built } from "./verdicts.js";

const PAUSE_MS = 100; // between two drawings of a stream
const PATIENCE_MS = 20_000;

export class Answer {
  text = "";
  marks = []; // sentences and drafts, each with its `kind`
  element = element("div", "answer");
  #drawn = { marks: [], blocks: [] };
  #drawing = Promise.resolve();
  #isDue = false;

  constructor() {
    this.element.addEventListener("click", (event) => this.#choose(event));
    this.element.addEventListener("keydown", (event) => ["Enter", " "].includes(event.key) && this.#choose(event));
  }

  // Resolves once all that is there now is on the page.
  draw() {
    if (!this.#isDue) {
      this.#isDue = true;
      this.#drawing = this.#drawing.then(() => this.#redraw());
    }
    return this.#drawing;
  }

  async #redraw() {
    if (this.#drawn.blocks.length) await new Promise((resolve) => setTimeout(resolve, PAUSE_MS));
    this.#isDue = false;
    const { text } = this;
    const marks = [...this.marks];
    const places = marks.map(({ kind, start, end, after, text }) => ({ kind, start, end, after, text: after == null ? "" : text }));
    const tree = await json("inspector/render", { text, marks: places }, AbortSignal.timeout(PATIENCE_MS))
      .catch((error) => plain(text, error));
    changing(() => this.#replaceBlocks(tree, marks));
  }

  // Blocks that have not changed stay, and with them what the reader has selected.
  #replaceBlocks(tree, marks) {
    const blocks = tree.map((block) => JSON.stringify(block));
    const changed = blocks.findIndex((block, place) => block !== this.#drawn.blocks[place]);
    const kept = changed < 0 ? blocks.length : changed;
    const [chosen, focused] = [".chosen", ".mark:focus"].map((state) => this.element.querySelector(state)?.dataset.mark);
    this.#drawn = { marks, blocks };
    while (this.element.children.length > kept) this.element.lastChild.remove();
    for (const block of tree.slice(kept)) this.element.append(built(block));
    this.#makeButtons();
    for (const part of this.#partsOf(chosen)) part.classList.add("chosen");
    this.#partsOf(focused)[0]?.focus({ preventScroll: true });
  }

  // A table's row is marked in each cell, and is still one stop for the Tab key.
  #makeButtons() {
    let last;
    for (const part of this.element.querySelectorAll(".mark")) {
      const title = nameOf(this.#drawn.marks[part.dataset.mark].kind);
      const tabIndex = part.dataset.mark === last ? -1 : 0;
      Object.assign(part, { role: "button", title, ariaLabel: `${title}: ${part.textContent}`, tabIndex });
      last = part.dataset.mark;
    }
  }

  #partsOf(number) {
    return [...this.element.querySelectorAll(`[data-mark="${number}"]`)];
  }

  #choose(event) {
    const number = event.target.closest(".mark")?.dataset.mark;
    if (!number || event.target.closest("a")) return;
    event.preventDefault(); // or Space would scroll
    showSentence(this.#partsOf(number), this.#drawn.marks[number]);
  }
}

function plain(text, error) {
  const paragraph = (text, attributes) => ({ tag: "p", attributes, children: [text] });
  return text ? [paragraph(text, {}), paragraph(`The verdicts cannot be shown: ${error.message}`, { class: "total" })] : [];
}
