"""German for the rules: its function words get their English meaning, and its verbs move."""

import re

from kb_adapter.words import fold
from quco.extract.roles import CUES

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


def is_common_noun(before: list[str], word: str, after: str) -> bool:
    """Every German noun has a capital, so the words around it must tell. These are glosses."""
    if fold(word) in CUES or fold(word) in _COMMON_NOUNS:
        return True
    previous = before[-1] if before else ""
    if previous.isdigit() and len(previous) != 4:  # a unit: "21 Tagen"
        return True
    return "a" in before or (previous == "the" and after in ("of", "by"))
