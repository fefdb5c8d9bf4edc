"""Our own policy, and the choice between it and the published one."""

from collections.abc import Sequence
from dataclasses import replace

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.codes import FAILURES, Code
from quco.extract.extractor import ANSWER
from quco.generate.follow_ups import leaned_on_by
from quco.generate.merging import distinct, merged
from quco.generate.page_packing import SECTIONS_A_PAGE, are_of_a_manual, pages_of
from quco.generate.paper import REPAIR, PaperPolicy
from quco.generate.policy import Opening, Plan, Review, Search, Turn
from quco.generate.repair_queries import EARLIER_CHARS, anchor_of, is_bridged, query_for, sides_in
from quco.generate.trimming import (
    asks_for_one_fact,
    excerpts,
    query_for_the_rest,
    with_the_rest,
    worth_showing,
)
from quco.results import Claim, Entity
from quco.settings import Settings

_FILLS_FROM = 3  # a lower `top_k` asks for a small prompt
_UNCUT = 2  # passages that speak of a rejected sentence
# A conclusion's doubt has had its repair, an order is turned round, and a rewrite needs a check.
_NOT_REWRITTEN = Code.RESTS_ON_DOUBT, Code.WRONG_ORDER, *FAILURES


class DefaultPolicy(PaperPolicy):
    """Shows the model the evidence first, and lets a rewrite stand only if it is better."""

    def __init__(self, settings: Settings, has_corpus: bool) -> None:
        super().__init__(settings.entity_threshold)
        # A name that is frequent in a user's own pages is not one that the model knows.
        self._trusts_counts = has_corpus or settings.entity_threshold == 0
        self._max_passages = settings.max_passages
        is_narrow = settings.top_k < _FILLS_FROM
        self._sections = 0 if is_narrow else SECTIONS_A_PAGE * settings.max_passages

    def start(self, turn: Turn) -> Opening:
        opening = super().start(turn)
        if not isinstance(opening.search, Search):
            return opening
        queries = tuple(self._subjects(turn.question, opening.entities)) or opening.search.queries
        if asked := leaned_on_by(turn.question, turn.history):
            queries = " ".join((turn.question, *(one[-EARLIER_CHARS:] for one in asked))), *queries
        first = Search(queries, opening.search.reason, sections=self._sections)
        return replace(opening, search=self._looking_up(first, turn))

    def review(self, sentence: str, turn: Turn) -> Review:
        return replace(super().review(sentence, turn), mends=True)

    def review_code(self, line: str, turn: Turn) -> Review:
        """A model that is stopped inside a code block seldom finds its way back into it."""
        return turn.check(line)

    def _reason_to_start_with_passages(self, counts: list[int]) -> str | None:
        # Without a count, nothing says that the model knows the subject.
        if not counts:
            return "no entity counts"
        if not self._trusts_counts:
            return "no corpus of what the model knows"
        # "American" in a question says nothing of how well its rarest name is known.
        return super()._reason_to_start_with_passages([min(counts)])

    def _subjects(self, question: str, entities: Sequence[Entity]) -> dict[str, str]:
        """By its query, each of two subjects, so that one does not crowd out the other."""
        return {side.question: side.name for side in sides_in(question, entities)}

    def _looking_up(self, first: Search, turn: Turn) -> Plan:
        yield first
        if hop := self._next_hop(turn):
            yield replace(first, queries=(hop,))
        return self._arranged(turn)

    def _next_hop(self, turn: Turn) -> str | None:
        is_single = [found.query for found in turn.retrievals] == [turn.question]
        if not is_single or are_of_a_manual(turn.retrievals[0].passages):
            return None
        return query_for_the_rest(turn.question, self._opening_passages(turn))

    def _repair(self, sentence: str, failed: list[Claim], turn: Turn) -> Plan | None:
        failed = [claim for claim in failed if claim.code not in _NOT_REWRITTEN]
        failed = [claim for claim in failed if not is_bridged(claim, sentence, turn.passages)]
        # A conclusion that repeats a supported sentence has nothing better to become.
        sound = " ".join(one.text for one in turn.sentences if one.status == "supported")
        failed = [c for c in failed if not (c.relation == ANSWER and contains(sound, c.tail))]
        return self._looking_again(query_for(failed[0], turn), turn) if failed else None

    def _looking_again(self, query: str, turn: Turn) -> Plan:
        if all(query != retrieval.query for retrieval in turn.retrievals):
            yield Search((query,), REPAIR)
        return self._arranged(turn)

    def _arranged(self, turn: Turn) -> list[Passage]:
        """Nearest to the question stands what speaks of the rejected sentence, uncut."""
        newest_first = turn.retrievals[::-1]
        repairs = merged(found.passages for found in newest_first if found.reason == REPAIR)
        first = merged(found.passages for found in turn.retrievals if found.reason != REPAIR)
        if are_of_a_manual(first):
            # A prompt that only grows stays in a server's cache. The note has the excerpt anyway.
            pages = pages_of(turn.question, first, self._max_passages)
            shown = "\n".join(page.text for page in pages)
            new = [passage for passage in repairs[:1] if passage.text not in shown]
            return new[: self._max_passages - len(pages)] + pages
        if not (opening := self._opening_passages(turn)):
            return merged(found.passages for found in newest_first)
        failed = [c for s in turn.attempts[-1:] for c in s.claims if c.status == "unsupported"]
        anchors = [anchor_of(claim, turn) for claim in failed]
        telling = [p for p in merged([opening, repairs]) if contains(p.titled_text, *anchors)]
        whole = sorted(telling, key=lambda passage: not contains(passage.title, *anchors))[:_UNCUT]
        # With the page that led it astray still before it, a model says the same again.
        astray = [c.head for c in failed if anchor_of(c, turn) != c.head and not c.snippet]
        rest = [p for p in opening if p not in whole and not contains(p.title, *astray)]
        whole = whole or [passage for passage in repairs[:1] if passage not in opening]
        return whole + excerpts(turn.question, rest)

    def _opening_passages(self, turn: Turn) -> list[Passage]:
        """The question's own, best first; none where they are not to be cut."""
        if not asks_for_one_fact(turn.question):
            return []
        subjects = self._subjects(turn.question, turn.entities)
        own = [r for r in turn.retrievals if r.reason != REPAIR or r.query == turn.question]
        if len(own) == 2 and own[0].query == turn.question and own[1].reason != REPAIR:
            first = worth_showing(turn.question, own[0].passages)
            return with_the_rest(turn.question, first, own[1].passages)[::-1]
        # Of a follow-up's two queries, the first has the names from earlier turns.
        own = own if subjects else own[::-1]
        shown = (worth_showing(r.query, r.passages, subjects.get(r.query, "")) for r in own)
        return distinct(passage for passages in shown for passage in passages)[::-1]


def preset_for(settings: Settings, has_corpus: bool) -> PaperPolicy:
    if settings.preset == "default":
        return DefaultPolicy(settings, has_corpus)
    return PaperPolicy(settings.entity_threshold)
