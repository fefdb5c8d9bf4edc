// The review page. Its address holds its filters, so a view can be shared, and Back works.

import { showGaps, showPages, showSummary, showThresholds } from "./figures.js";
import { address, ask, byId, count, make } from "./parts.js";
import { card, onKey } from "./sentences.js";

const FIELDS = ["since", "until", "key", "code", "page", "answer", "show"];
const form = byId("filters");
const main = document.querySelector("main");
const tabs = [...document.querySelectorAll('[role="tab"]')];
const panelOf = (tab) => byId(tab.getAttribute("aria-controls"));

let statuses = null; // of each code
let query = {};
let loads = 0;
let lastListed = null;

const page = {
  filter(changes) {
    const isOfAnswers = Object.keys(changes).every((name) => ["since", "until", "key"].includes(name));
    go(changes, isOfAnswers ? location.hash : "");
    if (!isOfAnswers) tabs[0].focus();
  },
  marked: () => latest(ask("thresholds", query), showThresholds).catch(fail),
};

function go(changes, hash) {
  const wanted = new URLSearchParams(Object.entries({ ...query, ...changes }).filter(([, value]) => value));
  if (`${wanted}` === `${new URLSearchParams(query)}` && hash === location.hash) return;
  const place = { cards: byId("list").childElementCount, top: scrollY, card: document.activeElement.closest("article")?.id };
  history.replaceState(place, "");
  history.pushState(null, "", `?${wanted}${hash}`);
  load();
}

/** Shows as many cards as the reader had, and scrolls to where they were. */
async function goBack({ state }) {
  await load();
  const own = loads;
  while (state && own === loads && !byId("more").hidden && byId("list").childElementCount < state.cards) {
    if (!(await showMore())) return;
  }
  if (!state || own !== loads) return;
  byId(state.card)?.focus({ preventScroll: true });
  scrollTo(0, state.top);
}

async function showMore() {
  const more = byId("more");
  more.ariaDisabled = true;
  const failure = await latest(ask("sentences", { ...query, after: lastListed }), (found) => showSentences(found, true))
    .catch((error) => `${error.message} Try again`);
  more.textContent = failure ?? "Show more";
  more.ariaDisabled = false;
  return !failure;
}

function readAddress() {
  const given = new URLSearchParams(location.search);
  for (const end of given.has("day") ? ["since", "until"] : []) given.set(end, given.get("day"));
  if (given.get("show") === "flagged") given.delete("show");
  query = Object.fromEntries(FIELDS.map((name) => [name, given.get(name)]).filter(([, value]) => value));
  offer("key", [query.key]);
  fillForm();
  const filters = Object.keys(query).filter((name) => name !== "show");
  byId("filtered").textContent = filters.length ? `(${filters.length})` : "";
  byId("table").href = address("sentences.csv", query);
  byId("labels").href = address("labels.jsonl", query);
  showTab(tabs.find((tab) => `#${panelOf(tab).id}` === location.hash) ?? tabs[0]);
}

function fillForm() {
  for (const name of FIELDS) {
    // Setting a date that is being typed would start it again.
    if (form.elements[name].value !== (query[name] ?? "")) form.elements[name].value = query[name] ?? "";
  }
}

function offer(name, values) {
  const select = form.elements[name];
  const known = new Set([...select.options].map((option) => option.value));
  select.append(...values.filter((value) => value && !known.has(value)).map((value) => new Option(value)));
}

/** A slow reply must not replace that to a later filter. */
async function latest(reply, show) {
  const load = loads;
  const value = await reply.catch((error) => (load === loads ? Promise.reject(error) : null));
  if (load === loads) show(value, page);
}

async function load() {
  const own = ++loads;
  readAddress();
  main.ariaBusy = true;
  // Ranking a large log takes longest, so it waits while its tab is out of view.
  const rankings = () => Promise.all([latest(ask("gaps", query), showGaps), latest(ask("pages", query), showPages)]);
  const areInView = !byId("gaps").hidden;
  if (!areInView) for (const id of ["questions", "pages"]) byId(id).replaceChildren();
  const parts = await Promise.allSettled([
    statuses ?? latest(ask("setup"), showSetup),
    latest(ask("sentences", query), (found) => showSentences(found, false)),
    latest(ask("summary", query), (summary) => {
      offer("key", summary.keys);
      showSummary(summary, page);
      byId("status").textContent = `${count(summary.answers, "answer")} loaded.`;
    }),
    areInView && rankings(),
    latest(ask("thresholds", query), showThresholds),
  ]);
  if (own !== loads) return;
  const error = parts.find((part) => part.reason)?.reason;
  byId("results").hidden = Boolean(error); // what it shows is of another filter
  fail(error);
  main.ariaBusy = false;
  if (!areInView && !error) rankings().catch(fail);
}

function fail(error) {
  byId("failure").hidden = !error;
  byId("failure").textContent = error?.message;
}

function showSetup({ codes, has_inspector }) {
  statuses = codes;
  byId("inspector").hidden = !has_inspector;
  const groups = {};
  for (const status of ["unsupported", "unknown", "supported", "unchecked"]) {
    form.elements.code.append((groups[status] = make("optgroup", { label: status })));
  }
  for (const [code, status] of Object.entries(codes)) groups[status].append(new Option(code));
  form.elements.code.value = query.code ?? "";
}

function showSentences({ sentences, has_more }, isMore) {
  const cards = sentences.map((sentence) => card(sentence, page));
  lastListed = sentences.at(-1)?.id;
  if (isMore) {
    byId("list").append(...cards);
    cards[0]?.focus();
  } else {
    const nothing = Object.keys(query).length ? "No sentence fits these filters." : "Nothing has been flagged yet.";
    byId("list").replaceChildren(...(cards.length ? cards : [make("p", { className: "hint" }, nothing)]));
  }
  byId("more").hidden = !has_more;
}

function showTab(chosen) {
  for (const tab of tabs) {
    tab.ariaSelected = tab === chosen;
    tab.tabIndex = tab === chosen ? 0 : -1;
    panelOf(tab).hidden = tab !== chosen;
  }
}

function onFilter({ target: { name, value, validity, form: owner } }) {
  if (owner !== form || !validity.valid) return; // a year that is being typed is too early
  const changes = { [name]: value.trim() };
  // Otherwise the list would be empty: these are not flagged.
  if (name === "code" && value && statuses[value] !== "unsupported" && !query.show) changes.show = "all";
  if (name === "answer" && value) changes.show = "all";
  go(changes, location.hash);
}

tabs.forEach((tab, n) => {
  tab.onclick = () => {
    // One answer has no gaps or thresholds to speak of.
    if (n && query.answer) return go({ answer: "", show: "" }, `#${panelOf(tab).id}`);
    history.replaceState(null, "", `${location.search || "?"}${n ? `#${panelOf(tab).id}` : ""}`);
    showTab(tab);
  };
  tab.onkeydown = (event) => {
    const step = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
    const next = step && tabs.at((n + step) % tabs.length);
    next?.focus();
    next?.click();
  };
});
byId("more").onclick = ({ target }) => target.ariaDisabled === "true" || showMore();
byId("clear").onclick = () => go(Object.fromEntries(FIELDS.map((name) => [name, ""])), location.hash);
byId("mark-passed").onclick = () => page.filter({ show: "passed" });
byId("show-failed").onclick = () => page.filter({ show: "failed" });
byId("refresh").onclick = load;
history.scrollRestoration = "manual";
onpopstate = goBack;
byId("list").onkeydown = onKey;
main.onchange = onFilter;
form.onsubmit = (event) => event.preventDefault();

const narrow = matchMedia("(max-width: 48rem)");
(narrow.onchange = () => (byId("filtering").open = !narrow.matches))();
load();
