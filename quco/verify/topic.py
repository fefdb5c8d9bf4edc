"""Whether the sources have to do with an answer at all. If not, their silence says nothing."""

import math
from collections.abc import Iterable, Mapping, Sequence

from quco.evidence.evidence import Evidence
from quco.extract import Triple
from quco.extract.language.countries import country_names
from quco.extract.language.vocabulary import chance_in_a_passage

_PROMINENT = 0.08  # a name in this share of the passages is what the sources are about
_MAX_KEYNESS = 3.0  # of one word, either way
_DOUBT = 3  # words of no keyness that are added, so that a few cannot decide
_TYPICAL = 0.1  # the mean keyness from which a text is of the sources' field
# How much of a text a few neighbouring sentences must have: the share, and the summed rarity.
_IN_DOCUMENTS, _IN_SEARCHED = (0.3, 0.5), (0.7, 2.0)


def keyness_of(evidence: Evidence) -> dict[str, float]:
    """For each stem, the log of how much commoner it is in the sources than in English."""
    shares = {stem: evidence.share_with(stem) for stem in evidence.weights if stem.isalpha()}
    return {
        stem: max(
            -_MAX_KEYNESS, min(math.log(max(share, 1e-9) / chance_in_a_passage(stem)), _MAX_KEYNESS)
        )
        for stem, share in shares.items()
    }


def is_subject(name: str, evidence: Evidence) -> bool:
    return evidence.is_title(name) or evidence.share_about(name) >= _PROMINENT


def is_about(evidence: Evidence, keyness: Mapping[str, float], named: Iterable[str]) -> bool:
    """`keyness` is that of the question and the answer so far; `named` is what they are about."""
    if sum(keyness.values()) >= _TYPICAL * (len(keyness) + _DOUBT):
        return True
    for name in named:
        # A name of several words is seldom there by chance, unless it is a country's.
        if is_subject(name, evidence) or (
            " " in name and not country_names(name) and evidence.has(name)
        ):
            return True
    shaped = evidence.statement.wording.identifiers
    if any(evidence.has(name.text) for name in shaped if name.sort in ("flag", "variable")):
        return True
    total = sum(evidence.weights.values()) or 1
    for excerpt in evidence.excerpts[:3]:
        share, rarity = _IN_DOCUMENTS if excerpt.parsed.is_given else _IN_SEARCHED
        if evidence.share_in(excerpt.known_nearby) >= max(share, rarity / total):
            return True
    return False


def named_by_question(evidence: Evidence) -> list[str]:
    return [
        *(name.text for name in evidence.statement.wording.proper_names),
        *_rare_words(evidence),
    ]


def named_by_statement(
    evidence: Evidence, triples: Sequence[Triple], stands_alone: bool
) -> list[str]:
    """Its subject; and all that it names, if no question says what it is about."""
    statement = evidence.statement
    names = [name.text for name in statement.wording.proper_names]
    heads = [end for t in triples for end in (t.head, t.tail)[: 1 + stands_alone]]
    titles = [head for head in heads if (stands_alone or " " in head) and evidence.is_title(head)]
    everywhere = [w for w in _rare_words(evidence) if evidence.share_about(w) > 3 * _PROMINENT]
    leading = [name for n, name in enumerate(names) if not n or (stands_alone and " " in name)]
    return [*(name.text for name in statement.context.proper_names), *leading, *titles, *everywhere]


def _rare_words(evidence: Evidence) -> list[str]:
    """A product's name need not have a capital."""
    return [
        evidence.word_for(s)
        for s, rarity in evidence.weights.items()
        if rarity == 1 and s.isalpha()
    ]
