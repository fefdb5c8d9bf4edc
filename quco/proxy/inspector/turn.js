// One question with its answer, or one checked text.

import { Answer } from "./answer.js";
import { button, byId, counted, element } from "./dom.js";
import { showSearch } from "./evidence.js";
import { purposeOf } from "./verdicts.js";
import { changing, showEnd } from "./pane.js";

export class Turn {
  answer = new Answer();
  isWhole = false;
  #steps = element("div", "steps");
  #reasoning = element("p", "");
  #refusal = element("p", "refusal");
  #drafts = []; // of the sentence that is being written
  #repairs = { changed: 0, unchanged: 0 };
  #remarks = [];

  constructor(title) {
    const reasoning = element("details", "reasoning", element("summary", "", "Reasoning (not checked)"), this.#reasoning);
    this.article = element("article", "writing", element("h2", "", title), this.#steps, reasoning, this.answer.element, this.#refusal);
    byId("welcome").hidden = true;
    byId("turns").append(this.article);
    showEnd();
  }

  // All that the model has said, even if it was cut off.
  get reply() {
    return this.answer.text || this.#refusal.textContent;
  }

  takeChunk(chunk) {
    if (chunk.error) throw new Error(chunk.error.message);
    const { delta = {}, finish_reason: ending } = chunk.choices?.[0] ?? {};
    const news = chunk.quco ?? {};
    const thought = delta.reasoning_content || delta.reasoning;
    this.answer.text += delta.content ?? "";
    changing(() => {
      if (thought) this.#reasoning.append(thought);
      if (delta.refusal) this.#refusal.append(delta.refusal);
      this.#takeSteps(news);
    });
    if ("checked" in news) this.#takeVerdicts(news, ending);
    else this.#takeSentences(news);
    if (delta.content || news.released || news.rejected || news.dropped) this.answer.draw();
  }

  takeReport({ text, sentences }) {
    this.answer.text = text;
    this.#takeVerdicts({ checked: true, sentences });
  }

  // Gives the last word on it, for screen readers.
  async end(failure, retry) {
    await this.answer.draw();
    const isStopped = failure?.name === "AbortError";
    const outcome = failure ? (isStopped ? "Stopped." : failure.message) : this.#summary();
    changing(() => {
      this.article.classList.remove("writing");
      this.article.append(element("footer", "",
        element("p", failure && !isStopped ? "error" : "total", outcome),
        failure && button("retry", retry, "Try again")));
    });
    return isStopped ? outcome : `${failure ? "Failed" : "Done"}: ${outcome}`;
  }

  #takeSteps({ counted: entities = [], retrieved }) {
    for (const { name, count } of entities) {
      const times = count == null ? " not counted" : ` ${count.toLocaleString("en")}×`;
      this.#steps.append(element("span", "chip", element("b", "", name), times));
    }
    if (retrieved) {
      const chip = button("chip", () => showSearch(chip, retrieved),
        `Searched ${purposeOf(retrieved)}: `, element("b", "", counted(retrieved.passages.length, "passage")));
      this.#steps.append(Object.assign(chip, { title: retrieved.query }));
    }
  }

  #takeSentences({ rejected, dropped, released }) {
    const { answer } = this;
    const draft = (sentence, kind) => ({ ...sentence, kind, after: [...answer.text].length }); // in code points
    if (rejected) {
      this.#drafts.push(draft(rejected, "rejected"));
      answer.marks.push(this.#drafts.at(-1));
    }
    const outcome = released ?? dropped;
    if (!outcome) return;
    const repeated = this.#drafts.filter(({ text }) => text === outcome.text);
    if (released && this.#drafts.length) this.#repairs[repeated.includes(this.#drafts[0]) ? "unchanged" : "changed"] += 1;
    answer.marks = answer.marks.filter((mark) => !repeated.includes(mark));
    answer.marks.push(released ? { ...released, kind: released.status } : draft(dropped, "dropped"));
    this.#drafts = [];
  }

  // The last verdicts are the only ones in monitor mode, and for a checked text.
  #takeVerdicts(verdicts, ending) {
    this.isWhole = true;
    const { answer } = this;
    if (!answer.marks.length) answer.marks = (verdicts.sentences ?? []).map((one) => ({ ...one, kind: one.status }));
    this.#remarks = [
      verdicts.mode === "monitor" && "monitored, so nothing was changed",
      verdicts.confidence != null && answer.text && `confidence ${verdicts.confidence.toFixed(2)} (${verdicts.calibration})`,
      verdicts.withheld && `withheld: ${verdicts.withheld}`,
      verdicts.jury?.reason,
      ...(verdicts.jury?.votes ?? []).map((vote) => `${vote.juror} (${vote.confidence.toFixed(2)}) ${vote.status}: ${vote.answer ?? vote.error ?? "-"}`),
      this.#refusal.textContent && "the model refused",
      !verdicts.checked && `not checked: ${verdicts.reason}`,
      ending && ending !== "stop" && `cut short: ${ending}`,
    ];
  }

  #summary() {
    const { changed, unchanged } = this.#repairs;
    const tally = ["supported", "unsupported", "unknown", "dropped"].map((kind) => {
      const number = this.answer.marks.filter((mark) => mark.kind === kind).length;
      return number && `${number} ${kind}`;
    });
    const parts = [
      ...tally,
      this.answer.marks.length && !tally.some(Boolean) && "no checkable fact",
      changed && counted(changed, "repair"),
      unchanged && `${counted(unchanged, "rewrite")} changed nothing`,
      ...this.#remarks,
    ];
    return parts.filter(Boolean).join(" · ") || "no text";
  }
}
