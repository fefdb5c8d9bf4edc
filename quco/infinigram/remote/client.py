"""A corpus behind Infini-gram's protocol: the hosted service, or `quco index serve`."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any

from kb_adapter.base.words import contains
from quco.base.concurrency import side_by_side
from quco.infinigram.corpus import (
    CorpusUnavailable,
    Count,
    Match,
    Term,
    checked_window,
    spellings_in,
)
from quco.infinigram.remote import protocol
from quco.infinigram.remote.service import Patience, Service

_MAX_UNNAMED_INDEXES = 8
_MAX_REQUESTS = 16  # for one round of one query
_AMPLE = 20  # co-occurrences; whether so many are exact is not worth two more requests
_NARROW, _NARROWEST = 100, 10  # windows
_OPERATOR = re.compile(r"(?<!\S)(AND|OR)(?!\S)")

Clause = Sequence[str]
Reply = dict[str, Any]


class RemoteCorpus:
    remote = True

    def __init__(self, url: str, index: str, patience: Patience, has_documents: bool) -> None:
        """Without an index name, the server's indexes count as one."""
        self._service = Service(url, patience)
        # With connections and a breaker of its own, so that a slow search stops no count.
        self._document_service = Service(url, patience) if has_documents else None
        self._named = [index] if index else []

    def size(self) -> int:
        return sum(reply["count"] for reply in self._replies([[""]]))

    def count(self, term: Term) -> Count:
        spellings = _spellings(term)
        replies = self._replies([spellings])
        found = _total(replies)
        if found.value or _has_true_zeros(replies):
            return found
        return Count(value := _total(self._replies([_other_spellings(spellings)])).value, not value)

    def cooccur(self, head: Term, tail: Term, window: int = 1000) -> Count:
        heads, tails = _spellings(head), _spellings(tail)
        reach = min(checked_window(window), protocol.MAX_WINDOW)
        replies = self._replies([heads, tails], reach)
        found = _total(replies)
        if _has_true_zeros(replies):
            return Count(found.value, found.exact and reach == window)
        if any(contains(a, b) or contains(b, a) for a, b in product(heads, tails)):
            return Count(0, exact=False)  # the service would match one inside the other
        if found.value >= _AMPLE:
            return Count(found.value, exact=False)
        # The service samples a frequent clause, and does not always say so.
        rarer, commoner = sorted(count.value for count in side_by_side(self.count, [heads, tails]))
        if not rarer:
            return Count(0)
        if not found.value and (overlooked := self._second_look(heads, tails, reach)):
            return Count(overlooked, exact=False)
        unsampled = found.exact and commoner <= protocol.MAX_CLAUSE_FREQUENCY // 2
        return Count(found.value, exact=unsampled and reach == window)

    def matches(
        self, *terms: Term, window: int = 1000, limit: int = 3, context: int = 20
    ) -> list[Match]:
        if not self._document_service:
            return []
        replies = self._replies(
            list(map(_spellings, terms)),
            min(checked_window(window), protocol.MAX_WINDOW),
            self._document_service,
            query_type="search_docs",
            maxnum=max(min(limit, protocol.MAX_DOCUMENTS), 1),
            max_disp_len=max(min(2 * context, protocol.MAX_DISPLAYED_TOKENS), 1),
        )
        try:
            found = [_match(document) for reply in replies for document in reply["documents"]]
        except (AttributeError, LookupError, TypeError) as error:
            raise CorpusUnavailable(f"{self._service.name} sent unreadable documents") from error
        return list(dict.fromkeys(found))[:limit]  # the service samples with replacement

    def _second_look(self, heads: Clause, tails: Clause, reach: int) -> int:
        """The service is blind to case, and lets a neighbouring document cancel a match.

        So each request tries both other spellings and a narrower window.
        """
        room = protocol.MAX_TERMS_PER_CLAUSE - 1
        sides = [(terms[0], _other_spellings(terms)) for terms in (heads, tails)]
        for start in range(0, max(room + 1, *(len(others) for _, others in sides)), room):
            clauses = [[main, *others[start : start + room]] for main, others in sides]
            window = min(_NARROWEST if start else _NARROW, reach)
            if found := _total(self._replies(clauses, window)).value:
                return found
        return 0

    def _indexes(self) -> list[str]:
        if self._named:
            return self._named
        listed = self._service.ask(None)
        names = [str(item.get("index") if isinstance(item, dict) else item) for item in listed]
        if len(names) > _MAX_UNNAMED_INDEXES:
            raise CorpusUnavailable(
                f"{self._service.name} has {len(names)} indexes: name one, as in URL#{names[0]}"
            )
        return names

    def _replies(
        self,
        clauses: Sequence[Clause],
        window: int = 0,
        service: Service | None = None,
        **fields: Any,
    ) -> list[Reply]:
        """One for each index, and for each part of a query that is over the protocol's limits."""
        room = (protocol.MAX_QUERY_CHARS + len(protocol.AND)) // max(len(clauses), 1)
        parts = list(product(*(_groups(clause, room - len(protocol.AND)) for clause in clauses)))
        if len(parts) > _MAX_REQUESTS:
            raise CorpusUnavailable(f"too many spellings for {self._service.name}")
        if len(clauses) > 1:  # on a plain query these options are an error
            fields |= {"max_diff_tokens": window, "max_clause_freq": protocol.MAX_CLAUSE_FREQUENCY}
        requests = list(product(self._indexes(), parts)) if parts and clauses else []
        return side_by_side(
            lambda request: self._reply(service or self._service, *request, fields), requests
        )

    def _reply(
        self, service: Service, index: str, clauses: Sequence[Clause], fields: Reply
    ) -> Reply:
        query = {"index": index, "query_type": "count", **fields}
        text = protocol.AND.join(protocol.OR.join(map(_harmless, clause)) for clause in clauses)
        reply: Reply = service.ask(query | {"query": text})
        if reply.get("token_ids") and any(
            _OPERATOR.search(t) for clause in clauses for t in clause
        ):
            ids = [[self._token_ids(index, term) for term in clause] for clause in clauses]
            plain = len(ids) == len(ids[0]) == 1
            reply = service.ask(query | {"query_ids": ids[0][0] if plain else ids})
        return reply

    def _token_ids(self, index: str, term: str) -> list[int]:
        """Nothing escapes AND or OR in a query, so the service tokenizes the term in pieces."""
        pieces = filter(None, map(str.strip, _OPERATOR.split(term)))
        queries = [{"index": index, "query_type": "count", "query": piece} for piece in pieces]
        replies = side_by_side(self._service.ask, queries)
        return [token for reply in replies for token in reply.get("token_ids") or ()]


def _spellings(term: Term) -> list[str]:
    # The service prepends a space itself, and takes an empty term for the whole corpus.
    tidy = (" ".join(spelling.split()) for spelling in spellings_in(term))
    return list(dict.fromkeys(spelling for spelling in tidy if any(map(str.isalnum, spelling))))


def _other_spellings(spellings: Clause) -> list[str]:
    """Of the main spelling: in another case, without accents, after a quote or a bracket."""
    text = spellings[0]
    plain = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text))
    likeliest = text.title(), unicodedata.normalize("NFC", plain), text.lower()
    others = (*likeliest, f'"{text}', f"“{text}", f"({text}", text.upper(), text.capitalize())
    return [other for other in dict.fromkeys(others) if other not in spellings]


def _groups(spellings: Clause, room: int) -> Iterator[Clause]:
    group: list[str] = []
    for spelling in spellings:
        if len(spelling) > room:
            raise CorpusUnavailable(f"a remote corpus takes no term of over {room} characters")
        too_long = len(protocol.OR.join([*group, spelling])) > room
        if too_long or len(group) == protocol.MAX_TERMS_PER_CLAUSE:
            yield group
            group = []
        group.append(spelling)
    if group:
        yield group


def _harmless(term: str) -> str:
    return _OPERATOR.sub(lambda operator: operator[0].lower(), term)


def _has_true_zeros(replies: Sequence[Reply]) -> bool:
    return all(reply.get(protocol.TRUE_ZEROS) for reply in replies)


def _total(replies: Sequence[Reply]) -> Count:
    value = sum(reply["count"] for reply in replies)
    # Two parts of a split query may both have counted one mention.
    parts = {str(reply.get("tokens")) for reply in replies if reply["count"]}
    return Count(value, len(parts) <= 1 and not any(reply.get("approx") for reply in replies))


def _match(document: Reply) -> Match:
    snippet = "".join(span[0] for span in document["spans"]).strip()
    return Match(*protocol.title_and_source(document.get("metadata")), snippet)
