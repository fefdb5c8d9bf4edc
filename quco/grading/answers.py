"""Finds the answer in a reply, and tells whether two replies give the same one."""

import re
from collections.abc import Iterable, Sequence

from kb_adapter.base.languages import STOP_WORDS, language_of, stemmer_for
from kb_adapter.base.words import fold
from quco.extract.language import lexicon
from quco.extract.sentences import split_sentences

_CONCLUSION = re.compile(r"(?:\banswer is\b:?|\banswer:)\s*(\S.*)", re.IGNORECASE)
_YES_OR_NO = re.compile(r"\W*(yes|no|ja|nein)\s*(?:[,.!;:]|$)", re.IGNORECASE)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
# Signs that change a word's meaning stay: -5, 3.5, C++.
_WORD = re.compile(r"(?:(?<![\w-])-)?\d+(?:\.\d+)*(?!\w)|\w+[+#]*")
_ABBREVIATION_DOTS = re.compile(r"(?<=\b[^\W\d])\.(?=[^\W\d]\b)")


def conclusion_of(reply: str) -> str | None:
    """What follows the first "the answer is"."""
    found = (_CONCLUSION.search(piece.text) for piece in split_sentences(reply))
    return next(filter(None, (match[1].strip(" .*") for match in found if match)), None)


def gist_of(reply: str) -> str:
    """The conclusion, an opening yes or no, or else all of it."""
    verdict = _YES_OR_NO.match(reply)
    return conclusion_of(reply) or (verdict[1] if verdict else reply.strip())


def answer_key(reply: str, question: str) -> tuple[str, ...]:
    """Equal for "Kestrel" and "The cache is run by Kestrel.", asked who runs the cache."""
    said, asked = _words(gist_of(reply)), _words(question)
    language = language_of(asked)
    stem, empty = stemmer_for(language).stemWord, STOP_WORDS[language] - lexicon.NEGATIONS
    content = [word for word in said if word not in empty]
    known = set(map(stem, asked))
    news = [word for word in content if stem(word) not in known]
    return tuple(news or content or said)


def is_right(reply: str, question: str, answers: Iterable[str]) -> bool:
    """Whether its gist holds one of the answers, and denies nothing that they do not."""
    said, asked = _words(gist_of(reply)), " ".join(_words(question))
    for answer in answers:
        wanted = [word for word in _words(answer) if word not in lexicon.ARTICLES] or _words(answer)
        phrase = " ".join(wanted)
        kept = [word for word in said if word not in lexicon.ARTICLES or word in wanted]
        text, denies = f" {' '.join(kept)} ", lexicon.NEGATIONS.intersection(said) - {*wanted}
        # In a choice both sides may be named, as in "A is older than B"; the first is the chosen.
        is_offered = f" {phrase} " in f" {asked} "
        if wanted and not denies and f" {phrase} " in text:
            before = text.partition(f" {phrase} ")[0].split()
            if not (is_offered and "than" in before):
                return True
    return False


def holds_an_answer(reply: str, question: str, answers: Sequence[str]) -> bool:
    """For a long reply, which may deny other things in other sentences."""
    parts = reply, *(piece.text for piece in split_sentences(reply))
    return any(is_right(part, question, answers) for part in parts)


def _words(text: str) -> list[str]:
    plain = _ABBREVIATION_DOTS.sub("", _THOUSANDS.sub("", " ".join(map(fold, text.split()))))
    return _WORD.findall(plain)
