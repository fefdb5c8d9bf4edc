"""Tells a text's language by its stop words, and stems its other words."""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

import snowballstemmer

from kb_adapter.base.words import words

ENGLISH = "english"

# By Snowball's names. Of languages that tie, the first wins.
_STOP_WORDS = {
    ENGLISH: """a about after all also am an and any are as at be because been before being
        between both but by can could did do does doing during each for from had has have having
        he her here hers him his how i if in into is it its me my no nor not of on or our ours s
        she should so some such t than that the their theirs them then there these they this those
        through to too until very was we were what when where whether which while who whom whose
        why will with would you your yours""",
    "german": """aber alle als also am an auch auf aus bei beim bin bis da damit dann das dass dem
        den denn der des dessen die dies diese diesem diesen dieser dieses doch du durch ein eine
        einem einen einer eines er es für gibt hat hatte hatten haben ich ihm ihn ihr ihre im in
        ist kann kein keine man mit nach nicht noch nur ob oder sein seine seit sich sie sind so
        über um und uns unser unsere unter vom von vor wann war waren warum was welche welchem
        welchen welcher welches wem wen wenn wer werden wie wir wird wo wurde wurden zu zum zur""",
    "french": """à au aux avec ce ces cette comment dans de des du elle en est et été il ils la le
        les leur mais ne nous où par pas pour quand que quel quelle qui sa se ses son sont sur un
        une vous""",
    "spanish": """a al como con cuál cuando de del donde el ella en es esta este fue ha la las lo
        los más no para pero por que quien se son su sus un una y""",
    "italian": """a al alla che chi come con da dal dei del della delle di dove e gli ha i il in la
        le lo ma nel nella non per più quale quando questo si sono su un una""",
    "portuguese": """a ao as com como da das de do dos e ela ele em foi mais mas na não no o onde
        os para pela pelo por qual quando que quem são se seu sua um uma""",
    "dutch": """aan als bij dan dat de deze die dit door een en er heeft het hij hoe in is maar met
        naar niet of om ook op te uit van voor waar wanneer was wat werd wie wordt zijn""",
    "swedish": """att av de den det där efter en ett från för han har hon hur i inte jag med men
        när och om på sig som till vad var vem vi är""",
    "russian": """а был была было в во все где для до его ее если за и из или их к как когда кто на
        не но о он она они от по при с так то у что это""",
}
STOP_WORDS = {language: frozenset(words(text)) for language, text in _STOP_WORDS.items()}

_ENOUGH_WORDS = 400

# Korean joins these to the word before. Many nouns of two syllables end as the first ones do.
_AFTER_TWO_SYLLABLES = "가|의|도|만|과|와|로|나|랑|들|다"
_PARTICLES = """에서 에게 으로 부터 까지 처럼 보다 마다 한테 께서 조차 밖에 입니다 합니다 됩니다
    였다 이었다 은 는 을 를 이 에""".split()
_PARTICLE = re.compile(rf"(?:(?<=.)(?:{'|'.join(_PARTICLES)})|(?<=..)(?:{_AFTER_TWO_SYLLABLES}))\Z")
_MAX_PARTICLES = 4


def language_of(folded: list[str], among: Iterable[str] = STOP_WORDS) -> str:
    counts = Counter(folded[:_ENOUGH_WORDS])

    def votes(language: str) -> float:
        # "de la" in a name must not outvote a sentence's few English words.
        found = STOP_WORDS[language].intersection(counts)
        return sum(min(counts[word], 3) for word in found) * (1.5 if language == ENGLISH else 1)

    return max(among, key=votes)


def without_particles(word: str) -> str:
    """So that "서버" finds "서버는", in a page of any language."""
    for _ in range(0 if word.isascii() else _MAX_PARTICLES):
        word = _PARTICLE.sub("", word)
    return word


def stemmer_for(language: str) -> Any:
    """A new one, for it may not be shared between threads, and costs little to make."""
    stemmer = snowballstemmer.stemmer(language)  # PyStemmer's, in C, where that is installed
    stemmer.maxCacheSize = 0
    return stemmer
