"""What a relation's words mean: "directed by", "director of" and "Regisseur" are one role."""

import re
from dataclasses import dataclass
from functools import lru_cache

from kb_adapter.base.words import words
from quco.extract.language import lexicon

# For each role: nouns that name its holder, then verbs for what the holder does.
_HOLDERS = {
    "director": (
        "director directors direction filmmaker regisseur regisseurin regie",
        "direct directs directed directing helmed inszeniert inszenierte gedreht drehte",
    ),
    "writer": (
        "writer author screenwriter screenplay script lyrics lyricist autor autorin drehbuch",
        "write wrote written authored penned scripted geschrieben schrieb verfasst verfasste",
    ),
    "composer": (
        "composer music score soundtrack komponist komponistin musik",
        "compose composed scored komponiert komponierte",
    ),
    "performer": (
        "performer singer sänger sängerin",
        "perform performs performed sang sung recorded gesungen",
    ),
    "producer": ("producer produzent", "produce produced produziert produzierte"),
    "actor": (
        "actor actors actress cast schauspieler schauspielerin",
        "star stars starred starring featuring acted spielt spielte",
    ),
    "photographer": ("cinematographer cinematography", "photographed"),
    "editor": ("editor editing", "edited"),
    "designer": ("designer architect architekt", "designed entworfen"),
    "founder": (
        "founder founders creator inventor gründer gründerin",
        "founded cofounded established formed created invented gegründet gründete",
    ),
    "publisher": ("publisher distributor verlag", "published publishes distributed released"),
    "operator": (
        "operator owner maintainer betreiber",
        "run runs operated operates maintained maintains managed manages owned owns "
        "betrieben betreibt",
    ),
    "father": ("father vater", "fathered"),
    "mother": ("mother mutter", ""),
    "spouse": (
        "spouse wife husband consort widow ehefrau ehemann gattin gatte",
        "marry married marries marriage wed verheiratet heiratete",
    ),
    "sibling": ("sibling brother sister brothers sisters bruder schwester", ""),
    "relative": (
        "grandfather grandmother grandson granddaughter uncle aunt nephew niece cousin stepfather "
        "stepmother law großvater großmutter onkel tante",
        "",
    ),
}
_CHILDREN = "son daughter child sons daughters children sohn tochter kind"
_EVENTS = {
    "birth": "born birth birthplace birthday birthdate geboren geburt geburtsort geburtstag",
    "death": "die died dies death deceased passed killed starb gestorben verstarb tod",
    "burial": "buried burial interred begraben beigesetzt",
    "release": "released release premiered erschien erschienen veröffentlicht",
}
# With a time or place instead of an agent, these verbs name an event.
_EVENT_OF_VERB = {"founder": "founding", "publisher": "release", "spouse": "wedding"}

PARENTS = frozenset({"father", "mother"})
FAMILY = PARENTS | {"spouse", "sibling", "relative"}
PEOPLE = frozenset(_HOLDERS)
LIFE = frozenset({"birth", "death", "burial", "wedding"})

_NOUNS = {word: role for role, (nouns, _) in _HOLDERS.items() for word in words(nouns)}
_VERBS = {word: role for role, (_, verbs) in _HOLDERS.items() for word in words(verbs)}
_EVENT_WORDS = {word: role for role, cues in _EVENTS.items() for word in words(cues)}
_PARENT_NOUNS = frozenset({"parent", "parents", "eltern"})
_CHILD_NOUNS = frozenset(words(_CHILDREN))

#: Folded words that name a role or an event, and those of them that name a person.
CUES = frozenset({*_NOUNS, *_VERBS, *_EVENT_WORDS, *_CHILD_NOUNS, *_PARENT_NOUNS})
PERSON_NOUNS = frozenset({*_NOUNS, *_CHILD_NOUNS})

_OCCUPATIONS = frozenset({"star", *(word for word, role in _NOUNS.items() if role not in FAMILY)})
_COMPOUNDS = {
    "art director": "designer",
    "music director": "composer",
    "music written": "composed",
    "came out": "released",
}
_COMPOUND = re.compile("|".join([*_COMPOUNDS, r"\bco-"]))
_BY = frozenset({"by", "von", "vom", "durch"})
_OF = frozenset({"of", "for", "behind", "to", "von", "des"})
_WHEN_OR_WHERE = frozenset({"in", "on", "at", "im", "am", "around", "near", "during", "from"})
_MAX_WORDS_AFTER_CUE = 2
# "Based" opens a phrase like a preposition, but is all that "is based in" says.
_EMPTY_WORDS = lexicon.FUNCTION_WORDS - {"based"} | _BY | _OF | _WHEN_OR_WHERE | {"s", "ist", "war"}


@dataclass(frozen=True)
class Meaning:
    roles: frozenset[str] = frozenset()  # empty for a relation that no table knows
    inverse: bool = False  # the head holds the role, as in "directed" or "father of"
    key_word: str = ""  # the content word nearest to the tail
    has_verb: bool = False  # for a relation that no table knows
    via: str = ""  # "director" in "father of the director of"


@lru_cache(maxsize=4096)
def meaning_of(relation: str) -> Meaning:
    parts = words(_COMPOUND.sub(lambda found: _COMPOUNDS.get(found[0], ""), relation))
    content = [place for place, word in enumerate(parts) if _is_content(word)]
    cues = [place for place in content[-_MAX_WORDS_AFTER_CUE - 1 :] if parts[place] in CUES]
    key_word = parts[content[-1]] if content else ""
    if not cues:
        has_verb = key_word.endswith("ed") or key_word in lexicon.PRESENT_VERBS
        return Meaning(key_word=key_word, has_verb=has_verb)
    last = cues[-1]
    if last == len(parts) - 1 and parts[last] in _OCCUPATIONS:
        # In "married to actress X", the noun before the name only says what X does.
        earlier = [place for place in content if parts[place] in CUES - _OCCUPATIONS]
        last = earlier[-1] if earlier else last
    first = last
    after = parts[last + 1 :]
    if last >= 2 and parts[last - 1] == "of" and {parts[last - 2], parts[last]} <= PERSON_NOUNS:
        outer = _read(parts[last - 2], ["of"])
        return Meaning(*outer, key_word, via=parts[last])
    # "written [and] directed by" is both; a word before a later cue is of another kind.
    while first and _kind(parts[first - 1]) is _kind(parts[last]):
        first -= 1
    readings = [_read(word, after) for word in parts[first : last + 1]]
    roles = frozenset[str]().union(*(roles for roles, _ in readings))
    return Meaning(roles, readings[-1][1], key_word)


def cue_words(roles: frozenset[str]) -> list[str]:
    found = [
        word for table in (_NOUNS, _VERBS, _EVENT_WORDS) for word in table if table[word] in roles
    ]
    return found + (sorted(_CHILD_NOUNS | _PARENT_NOUNS) if roles & PARENTS else [])


def _is_content(word: str) -> bool:
    return word not in _EMPTY_WORDS


def _kind(word: str) -> object:
    return next((table for table in (_EVENT_WORDS, _VERBS, _NOUNS) if word in table), word)


def _read(cue: str, after: list[str]) -> tuple[frozenset[str], bool]:
    """The roles of a cue word, and whether the head holds them."""
    following = after[0] if after else ""
    if cue == "born" and following == "to":
        return PARENTS, False
    if cue in _CHILD_NOUNS | _PARENT_NOUNS:
        return PARENTS, (following in _OF) == (cue in _PARENT_NOUNS)
    if cue in _VERBS and _BY.intersection(after):
        return frozenset({_VERBS[cue]}), False
    if cue in _EVENT_WORDS:
        return frozenset({_EVENT_WORDS[cue]}), False
    if cue in _NOUNS:
        # "a director from Peru" is an occupation, and no role of Peru's.
        occupation = following in _WHEN_OR_WHERE
        return frozenset() if occupation else frozenset({_NOUNS[cue]}), following in _OF
    role = _VERBS[cue]
    if role == "actor":
        return frozenset({role}), following == "in"
    if following in _WHEN_OR_WHERE:
        return frozenset({_EVENT_OF_VERB[role]} if role in _EVENT_OF_VERB else ()), False
    if role == "spouse":
        return frozenset({role}), False
    return (frozenset(), False) if following in lexicon.PREPOSITIONS else (frozenset({role}), True)
