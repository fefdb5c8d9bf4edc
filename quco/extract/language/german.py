"""German for the rules: its function words get their English meaning, and its verbs move."""

import re

from kb_adapter.base.words import fold
from quco.extract.language import lexicon
from quco.extract.language.roles import CUES, PERSON_NOUNS
from quco.extract.token import Token

_GLOSSARY = {
    "the": "der die das den dem",
    "a": "ein eine einen einem einer",
    "of": "des eines",
    "by": "von vom durch",
    "is": "ist sind wird werden",
    "was": "war waren wurde wurden worden",
    "has": "hat haben hatte hatten",
    "can": "kann können muss müssen soll sollen",
    "should": "sollte sollten",
    "he": "er",
    "she": "sie",
    "it": "es",
    "his": "sein seine seinen seinem seiner ihr ihre ihren ihrem ihrer",
    "this": "dieser diese dieses diesen",
    "i": "ich",
    "you": "du wir man",
    "and": "und sowie",
    "or": "oder",
    "but": "aber",
    "not": "nicht kein keine keinen nie niemals",
    "if": "wenn falls ob",
    "in": "im ins",
    "on": "am auf",
    "at": "bei beim um",
    "to": "zu zum zur nach bis",
    "from": "aus ab seit",
    "with": "mit unter über für",
    "as": "als",
    "according": "laut",
    "who": "wer wen wem welche welcher welches",
    "where": "wo woher wann wie warum was",
    "so": "also daher deshalb somit auch dann dort hier ja danke hallo gern gerne bitte sich",
    "no": "nein",
    "every": "jeden jede jeder jedes alle",
}
GLOSSES = {word: gloss for gloss, words in _GLOSSARY.items() for word in words.split()}

_TELLTALES = re.compile(
    r"\b(?:[Dd]as|D(?:er|ie)|ist|sind|w[iu]rde?n?|waren|und|nicht|eine?[nmr]?|vom|im|zu[mr]|mit|aus"
    r"|auf|[Ee]r|[Ss]ie|[Ii]ch|[Ww](?:er|o|ann|ie)|den|dem|des|liegt|geboren|starb|hatte|führte)\b"
    r"|\d\. [A-Z][a-zä]+ \d{4}| (?:war|hat) [A-Z]"
)
_ENGLISH = re.compile(
    r"\b(?:[Tt]he|is|was|were|are|of|and|by|with|from|has|had|a|on|to|\w{3,}ed)\b"
)
_COMMON_NOUNS = frozenset(
    """film lied buch roman stadt land jahr jahre port firma dienst version datum ort antwort
    staatsburgerschaft nationalitat""".split()
)


def is_german(text: str) -> bool:
    telltales = len(_TELLTALES.findall(text))
    return bool(telltales) and telltales > len(_ENGLISH.findall(text))


def glossed(raw: list[Token]) -> list[Token]:
    glosses = [GLOSSES.get(token.word, token.word) or token.text for token in raw]
    tokens = []
    for index, token in enumerate(raw):
        if token.kind == "word":
            before = glosses[max(index - 2, 0) : index]
            if len(before) == 2 and (raw[index - 1].proper or not raw[index - 1].is_content):
                del before[0]  # only an adjective may stand between an article and its noun
            common = token.proper and _is_common_noun(
                before, token.text, "".join(glosses[index + 1 : index + 2])
            )
            token = token._replace(word=glosses[index], proper=token.proper and not common)
        tokens.append(token)
    return tokens


def in_english_order(tokens: list[Token]) -> list[Token]:
    """Puts the subject first and the participle behind its auxiliary, and marks the verb."""
    ordered: list[Token] = []
    for token in tokens:
        genitive = ordered and ordered[-1].kind == "name" and ordered[-1].text.endswith("s")
        if genitive and fold(token.word) in PERSON_NOUNS:  # "Curies Vater"
            ordered[-1] = ordered[-1]._replace(text=ordered[-1].text[:-1])
            ordered.append(Token("", "mark", "'s"))
        ordered.append(token)

    def is_verb(place: int) -> bool:
        token, previous = ordered[place], ordered[place - 1].word
        attributive = previous in lexicon.ARTICLES | lexicon.PREPOSITIONS | {"his"}
        return token.word in lexicon.AUXILIARIES or (
            token.is_content and token.text.islower() and not attributive
        )

    verbs = list(filter(is_verb, range(1, len(ordered))))
    if not verbs:
        return ordered
    front, verb, rest = ordered[: verbs[0]], [ordered[verbs[0]]], ordered[verbs[0] + 1 :]
    if verb[0].word not in lexicon.AUXILIARIES:
        verb.insert(0, Token("", "word", "does"))
    elif len(verbs) > 1 and all(token.kind == "mark" for token in ordered[verbs[-1] + 1 :]):
        verb.append(rest.pop(verbs[-1] - verbs[0] - 1))
    if front[0].kind == "value" or front[0].word in lexicon.PREPOSITIONS | lexicon.OPENERS:
        subjects = (i for i, t in enumerate(rest) if t.kind == "name" or t.word in lexicon.PRONOUNS)
        end = next(subjects, -1) + 1
        moved = [Token("in", "word", "in")] * (front[0].kind == "value") + front
        front, rest = rest[:end], moved + rest[end:]
    return front + verb + rest


def _is_common_noun(before: list[str], word: str, after: str) -> bool:
    """Every German noun has a capital, so the words around it must tell. These are glosses."""
    if fold(word) in CUES or fold(word) in _COMMON_NOUNS:
        return True
    previous = before[-1] if before else ""
    if previous.isdigit() and len(previous) != 4:  # a unit: "21 Tagen"
        return True
    return "a" in before or (previous == "the" and after in ("of", "by"))
