"""What a model is shown of a case: a few excerpts, and the statement."""

from quco.evidence.excerpts import Excerpt, ParsedPassage
from quco.verify.judge import Case

_CLOSEST, _CANDIDATES = 3, 20
_MUCH = 0.2  # of the statement


def premise_of(case: Case, limit: int) -> str:
    """The closest excerpt with what fits best of its passage, and then its neighbours.

    Another passage joins only if it adds much, for a model takes two facts as saying a third.
    """
    evidence, best = case.evidence, case.excerpts[0]
    own = [excerpt for excerpt in case.excerpts if excerpt.parsed is best.parsed]
    wanted = evidence.joined(best, own)
    known = best.known.union(*(excerpt.known for excerpt in wanted))
    for slot in case.comparison.slots:
        places = [place for place in (*slot.places, slot.rival) if place and place.excerpt in own]
        wanted += [max(places, key=lambda place: place.fit).excerpt] if places else []
    other = max(case.excerpts[:_CANDIDATES], key=lambda e: evidence.share_in(known | e.known))
    if evidence.share_in(known | other.known) - evidence.share_in(known) >= _MUCH:
        wanted.append(other)
    chosen: dict[ParsedPassage, list[Excerpt]] = {}
    room = limit
    for excerpt in dict.fromkeys((*wanted, *best.window, *own[:_CLOSEST])):
        size = len(excerpt.text if excerpt.parsed in chosen else str(excerpt))
        if size <= room or not chosen:
            chosen.setdefault(excerpt.parsed, []).append(excerpt)
            room -= size
    return " ".join(map(_in_order, chosen.values()))[: 2 * limit]


def _in_order(excerpts: list[Excerpt]) -> str:
    first, *rest = sorted(excerpts, key=excerpts[0].parsed.excerpts.index)
    lines = str(first), *(excerpt.text for excerpt in rest)
    return " ".join(line if line.endswith((".", ":", "!", "?")) else f"{line}." for line in lines)
