"""A comparison as numbers. Their names and meanings are part of the weights' stored format."""

from collections.abc import Iterable
from functools import cache
from itertools import groupby, pairwise
from statistics import fmean

from kb_adapter import Passage
from quco.evidence.evidence import Evidence
from quco.evidence.excerpts import ParsedPassage
from quco.extract.identifiers import Identifier, stands_in
from quco.extract.language.vocabulary import rarity_of
from quco.extract.quantities import Quantity
from quco.extract.statements import Statement
from quco.extract.wording import Name
from quco.verify.comparison import Comparison

Features = dict[str, float]

_EXCERPTS_READ, _EXCERPTS_PARSED = 20, 4
#: These say what kind of case it is. Any other may only raise the risk as it grows.
NEUTRAL = frozenset("words place is_lead is_item is_cell is_record is_searched".split())


def features_of(comparison: Comparison) -> Features:
    return (
        _of_kind(comparison)
        | _of_words(comparison)
        | _of_order(comparison)
        | _of_values(comparison)
    )


@cache
def feature_names() -> frozenset[str]:
    return frozenset(
        features_of(Comparison(Evidence(Statement(""), ()), ParsedPassage(Passage(text=""))))
    )


def _of_kind(comparison: Comparison) -> Features:
    evidence, earlier = comparison.evidence, comparison.novelties
    statement = evidence.statement
    return {
        "words": len(evidence.weights),
        "place": min(len(earlier), 12),
        "is_lead": statement.said.endswith(":"),
        "is_item": statement.kind == "item",
        "is_cell": statement.kind == "cell",
        "is_record": any(parsed.is_record for parsed in evidence.parsed_passages),
        "is_searched": not evidence.is_whole,
        "previous_novelty": earlier[-1] if earlier else 0,
        "earlier_novelty": fmean(earlier or [0]),
    }


def _of_words(comparison: Comparison) -> Features:
    evidence, told = comparison.evidence, comparison.conversation.known
    weights = evidence.weights
    new = [stem for stem in comparison.missing if stem not in told]
    runs = groupby(evidence.terms, lambda term: term.stem in new)
    still_open = [rest for _, rest in comparison.covering] or [frozenset(weights)]
    best = evidence.excerpts[:5]

    def worth(stems: Iterable[str]) -> float:
        return sum(weights[stem] for stem in sorted(stems))

    def lacking(known: Iterable[frozenset[str]]) -> float:
        return 1 - max(map(evidence.share_in, known), default=0)

    total = worth(weights) or 1
    clauses = [weights.keys() & clause for clause in evidence.statement.wording.clauses.values()]
    return {
        "new_words": len(new),
        "new_share": comparison.novelty,
        "new_rarity": worth(new),
        "rarest_new": max(map(rarity_of, new), default=0),
        "new_run": max((worth(t.stem for t in run) for is_new, run in runs if is_new), default=0),
        "only_asked": worth(set(comparison.missing) - set(new)),
        "in_no_source": worth(stem for stem in comparison.missing if not evidence.share_with(stem)),
        "open_after_one": worth(still_open[0]) / total,
        "open_after_two": worth(still_open[:2][-1]) / total,
        "open_after_three": worth(still_open[-1]) / total,
        "open_rarity": worth(still_open[-1] - told),
        "open_nearby": lacking(excerpt.known_nearby for excerpt in best),
        "open_in_passage": lacking(parsed.known for parsed in evidence.parsed_passages),
        "open_in_clause": max(
            (
                min(
                    (worth(clause - e.known_nearby) for e in evidence.excerpts[:_EXCERPTS_READ]),
                    default=0,
                )
                for clause in clauses
            ),
            default=0,
        ),
        "irrelevance": 1 - (evidence.relevance[best[0].parsed] if best else 0),
        "open_context": 1
        - max(
            (evidence.share_in(e.known_nearby, evidence.context_weights) for e in best[:2]),
            default=0,
        ),
    }


def _of_order(comparison: Comparison) -> Features:
    evidence, pairs = comparison.evidence, comparison.neighbours
    read = evidence.excerpts[:_EXCERPTS_READ]
    in_a_row = frozenset[tuple[str, str]]().union(
        *(excerpt.wording.pairs for excerpt in read[:_EXCERPTS_PARSED])
    )
    present = [pair for pair in pairs if evidence.known.issuperset(pair)]
    apart = [pair for pair in present if not any(e.known.issuperset(pair) for e in read)]
    denial = comparison.denial
    said, sources = evidence.statement.wording, [excerpt for excerpt, _ in comparison.covering]
    scope = set[str]().union(*(excerpt.wording.scope_words for excerpt in sources))
    is_negated = any(term.is_negated for term in evidence.terms)
    return {
        "pairs_not_in_a_row": fmean([pair not in in_a_row for pair in pairs] or [0]),
        "triples_not_in_a_row": fmean(
            [not in_a_row.issuperset(two) for two in pairwise(pairs)] or [0]
        ),
        "pairs_apart": len(apart),
        "share_apart": len(apart) / max(len(present), 1),
        "denial_margin": denial.margin if denial else -1,
        "denial_strength": denial.strength * (denial.margin > 0) if denial else 0,
        "plain_denial": denial.strength * denial.is_plain * (denial.margin > 0) if denial else 0,
        "denial_in_closest": bool(denial and denial.margin > 0 and denial.excerpt in sources[:1]),
        "negation_added": is_negated
        and not any(t.is_negated for e in sources for t in e.wording.terms),
        "scope_added": len(said.scope_words - scope),
        "fields_empty": sum(is_empty for _, is_empty in comparison.fields),
    }


def _of_values(comparison: Comparison) -> Features:
    found: Features = {}
    slots = [slot for slot in comparison.slots if not comparison.is_the_users(slot.value)]
    for name, kind in (("quantity", Quantity), ("identifier", Identifier), ("name", Name)):
        own = [slot for slot in slots if isinstance(slot.value, kind)]
        found |= {
            f"{name}_missing": sum(not slot.own for slot in own),
            f"{name}_misfit": max((1 - slot.fit for slot in own), default=0.0),
            f"{name}_replaced": max((s.rival_fit for s in own if s.margin > 0.2), default=0.0),
            f"{name}_margin": max((slot.margin for slot in own), default=-1.0),
        }
    asserted = [slot.value.text for slot in slots if isinstance(slot.value, Identifier)]
    best = [excerpt.parsed.text for excerpt, _ in comparison.covering[:1]]
    found["code_elsewhere"] = sum(
        not any(stands_in(code, text) for text in best) for code in asserted
    )
    return found
