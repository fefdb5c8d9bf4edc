// The totals, the gaps and the thresholds.

import { byId, count, linkButton, make, minute, number, percent } from "./parts.js";
import { plot } from "./plot.js";
import { ending } from "./sentences.js";

const DAY = new Intl.DateTimeFormat("en", { month: "short", day: "numeric", timeZone: "UTC" });

export function showSummary(summary, page) {
  const { answers, sentences, flagged_answers, flagged_sentences, repairs, failed, lost, step } = summary;
  const tile = (name, value, detail) =>
    make("div", {}, make("dt", {}, name), make("dd", {}, make("b", {}, value), detail));
  byId("totals").replaceChildren(
    tile("Answers", number(answers), count(sentences, "sentence")),
    tile("With a flag", percent(flagged_answers, answers), count(flagged_answers, "answer")),
    tile("Flagged", percent(flagged_sentences, sentences), count(flagged_sentences, "sentence")),
    tile("Repaired", percent(repairs, sentences), count(repairs, "sentence")),
  );
  byId("failed").hidden = !failed;
  byId("failed").firstChild.textContent = `The check failed or was skipped on ${count(failed, "sentence")}, which may hide errors.`;
  byId("lost").hidden = !lost;
  byId("lost").textContent = `${count(lost, "answer")} could not be written to the log. These figures lack them.`;

  const points = summary.periods.map((period, at) => {
    const day = period.start.slice(0, 10);
    const parts = [period.flagged_sentences, period.repairs];
    const [flagged, repaired] = parts.map((part) => percent(part, period.sentences));
    const isDay = step === "day";
    return {
      at,
      label: isDay || period.start.includes("T00") ? DAY.format(new Date(period.start)) : period.start.slice(11, 16),
      shares: parts.map((part) => (period.sentences ? part / period.sentences : null)),
      story: `${isDay ? day : minute(period.start)}: ${count(period.answers, "answer")}, ${flagged} flagged, ${repaired} repaired`,
      choose: isDay && (() => page.filter({ since: day, until: day })),
    };
  });
  byId("shares-title").textContent = `Share of sentences, by ${step}`;
  byId("shares").parentElement.hidden = !points.length;
  plot(byId("shares"), points, ["bad", "accent"], points.map((point) => point.story).join("; "));
}

export function showGaps(gaps, page) {
  const opening = ({ question, answer }) =>
    linkButton(ending(question), () => page.filter({ answer, show: "all", code: "", page: "" }), "Its last answer");
  rank(byId("questions"), gaps, (gap) => [
    opening(gap.wordings[0]),
    ...gap.wordings.slice(1).map((wording) => make("p", { className: "source" }, opening(wording))),
    make("p", { className: "source" }, `Last asked ${minute(gap.last)}`),
  ]);
}

export function showPages(pages, page) {
  rank(byId("pages"), pages, (one) => [
    linkButton(one.title || one.page, () => page.filter({ page: one.page, show: "" }), "Its flagged sentences"),
    make("p", { className: "source" }, one.page),
    make("p", { className: "source" }, `Last: “${ending(one.example)}”`),
  ]);
  byId("known-pages").replaceChildren(...pages.map((one) => new Option(one.title, one.page)));
}

function rank(list, items, describe) {
  const row = (item) => {
    const bar = make("span", { className: "bar" });
    bar.style.width = `${(100 * item.count) / items[0].count}%`;
    return make("li", {}, make("b", {}, `${number(item.count)}×`, bar), make("div", {}, ...describe(item)));
  };
  list.replaceChildren(...items.map(row));
  if (!items.length) list.append(make("li", { className: "hint" }, "None."));
}

export function showThresholds({ errors, sound, unflagged, current, steps }) {
  byId("marked").textContent = steps.length
    ? `The marks tell of ${count(errors, "error")} and ${count(sound, "sound sentence")}.`
    : "Mark some verdicts right or wrong. This then shows what each threshold would catch, and at what cost.";
  byId("blind").hidden = !steps.length || unflagged > 0;
  byId("curve").hidden = byId("labels").hidden = !steps.length;
  const cell = (part, whole) => make("td", {}, `${number(part)} `, make("span", { className: "hint" }, percent(part, whole)));
  byId("steps").replaceChildren(
    ...steps.map(({ threshold, catches, alarms }) =>
      make(
        "tr",
        { className: threshold === current ? "current" : "" },
        make("th", { scope: "row" }, `${threshold}`, threshold === current && " (now)"),
        cell(catches, errors),
        cell(alarms, sound),
      ),
    ),
  );
  const points = steps.map(({ threshold, catches, alarms }) => ({
    at: threshold,
    label: `${threshold}`,
    shares: [errors ? catches / errors : null, sound ? alarms / sound : null],
    story: `At ${threshold}: ${count(catches, "error")} caught, ${count(alarms, "false alarm")}`,
    isCurrent: threshold === current,
  }));
  plot(byId("catches"), points, ["good", "bad"], "Errors caught and false alarms, as in the table");
}
