"""What the sources should get next: answers that they lack, and pages that may be out of date."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from quco.codes import CONTRADICTIONS
from quco.extract.language.vocabulary import rarity_of
from quco.log.file import IS_FAULT, time_of
from quco.log.listing import QUESTION
from quco.log.selection import Json, Reader, Selection

MAX_WORDINGS = 3000  # that are grouped: the commonest, and then the newest
_EXAMPLES = 5
_ALIKE = 0.45  # the share of two questions' words, weighed by rarity, that both must have
_TELLING = 0.7  # the rarity from which a word may be a subject of its own
_LOOKUPS, _RIVALS = 3, 12  # stems by which a group is found; groups that one stem finds


@dataclass(frozen=True)
class _Wording:
    stems: frozenset[str]
    count: int
    moment: int  # of the last answer to it


def gaps_of(selection: Selection, limit: int) -> list[Json]:
    with selection.reading() as reader:
        rows = reader.rows(
            """SELECT gap, count(*), max(moment) FROM answers INDEXED BY gaps
            WHERE gap IS NOT NULL AND {answers} GROUP BY 1 ORDER BY 2 DESC, 3 DESC LIMIT :limit""",
            limit=MAX_WORDINGS,
        )
        groups = _grouped([_Wording(frozenset(gap.split()), n, last) for gap, n, last in rows])
        groups.sort(key=lambda group: -sum(wording.count for wording in group))
        return [_gap(reader, group) for group in groups[:limit]]


def contradicted_pages(selection: Selection, limit: int) -> list[Json]:
    codes = ",".join(f"'{code}'" for code in sorted(CONTRADICTIONS))
    with selection.reading() as reader:
        rows = reader.rows(
            f"""SELECT page, sentences.title, count, text AS example, code FROM (
                SELECT count(*) AS count, max(rowid) AS latest FROM sentences INDEXED BY faults
                WHERE {IS_FAULT} AND code IN ({codes}) AND page IS NOT NULL AND {{sentences}}
                GROUP BY page ORDER BY 1 DESC, 2 DESC LIMIT :limit
            ) CROSS JOIN sentences ON sentences.rowid = latest ORDER BY count DESC, latest DESC""",
            limit=limit,
        )
    return list(map(dict, rows))


def _gap(reader: Reader, group: Sequence[_Wording]) -> Json:
    query = f"""SELECT {QUESTION}, id, subject FROM answers LEFT JOIN details USING (moment)
        WHERE moment = :moment"""
    wordings = [
        {
            "question": f"{asked} ({subject})" if subject else asked,
            "answer": answer,
            "count": wording.count,
        }
        for wording in group[:_EXAMPLES]
        for asked, answer, subject in reader.rows(query, moment=wording.moment)
    ]
    return {
        "question": wordings[0]["question"],
        "count": sum(wording.count for wording in group),
        "last": time_of(max(wording.moment for wording in group)),
        "wordings": wordings,
    }


def _grouped(wordings: Sequence[_Wording]) -> list[list[_Wording]]:
    """Each joins the group whose first wording is most like it, so no chain of them drifts off."""
    uses = Counter(stem for wording in wordings for stem in wording.stems)
    groups: list[list[_Wording]] = []
    by_stem: dict[str, list[int]] = defaultdict(list)
    for wording in wordings:
        shared = sorted((uses[stem], stem) for stem in wording.stems if uses[stem] > 1)
        rivals = {n for _, stem in shared[:_LOOKUPS] for n in by_stem[stem][:_RIVALS]}
        fits = {n: _likeness(wording.stems, groups[n][0].stems) for n in sorted(rivals)}
        if fits and fits[best := max(fits, key=fits.__getitem__)] >= _ALIKE:
            groups[best].append(wording)
            continue
        for _, stem in shared:
            by_stem[stem].append(len(groups))
        groups.append([wording])
    return groups


def _likeness(one: frozenset[str], other: frozenset[str]) -> float:
    if len(both := one & other) < min(2, len(one), len(other)):
        return 0
    own, theirs = (list(map(rarity_of, stems - both)) for stems in (one, other))
    if min(max(own, default=0), max(theirs, default=0)) >= _TELLING:
        return 0  # "the VPN's password" and "the printer's password"
    common = sum(map(rarity_of, both))
    return common / (common + sum(own) + sum(theirs))
