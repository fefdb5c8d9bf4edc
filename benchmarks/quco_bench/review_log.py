"""Makes up a month of a busy proxy's verdict log, and writes it as the proxy would."""

import random
import time
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from quco.codes import SILENCES, Code
from quco.log.entry import Entry
from quco.log.listing import Address, sentences_of
from quco.log.marks import set_mark
from quco.log.selection import Filter, Selection, Viewer
from quco.log.writer import VerdictLog
from quco.results import Answer, Claim, Closest, Sentence, Usage

KEYS = [f"team{n}" for n in range(10)]  # the first asks most
DAYS, PAGES = 29, 2000

_SENTENCES_AN_ANSWER, _QUESTIONS, _TEXTS = 4, 50_000, 5000
_UNANSWERED, _REPAIRED = 0.1, 0.05  # of answers; of sentences
_CODES = {
    Code.STATED: 45,
    Code.UNCONFIRMED: 30,
    Code.NO_CLAIM: 10,
    Code.NOT_STATED: 7,
    Code.OTHER_VALUE: 5,
    Code.MISSING_VALUE: 2,
    Code.DENIED: 1,
}
_AT_ONCE, _WAIT_SECONDS = 2000, 600


def write_log(path: Path, sentences: int) -> None:
    log = VerdictLog(path)
    for number, entry in enumerate(_Traffic().entries(max(sentences // _SENTENCES_AN_ANSWER, 1))):
        log.add(entry)
        if number % _AT_ONCE == 0:
            log.flush(_WAIT_SECONDS)
    if not log.flush(_WAIT_SECONDS) or log.lost:
        raise QuCoError(f"{path}: the log could not be written whole")
    _mark(path, min(sentences // 100, 1000))


def _mark(path: Path, count: int) -> None:
    selection = Selection(path, Viewer(), Filter(show="all"))
    for number, sentence in enumerate(sentences_of(selection, count)):
        if sentence["outcome"] != "discarded":  # such a draft takes no mark
            set_mark(selection, Address.of(sentence["id"]), "right" if number % 5 else "wrong")


class _Traffic:
    def __init__(self) -> None:
        self._random = random.Random(0)
        words = files("quco.extract.language") / "common-words.txt"
        self._words = words.read_text("utf-8").split()
        self._questions = [f"What is {self._text(5)}?" for _ in range(_QUESTIONS)]
        self._texts = [f"{self._text(16).capitalize()}." for _ in range(_TEXTS)]

    def entries(self, answers: int) -> Iterator[Entry]:
        start, seconds = time.time() - DAYS * 86_400, DAYS * 86_400 / answers
        for number in range(answers):
            yield Entry(
                id=f"{self._random.getrandbits(96):024x}",
                time=start + number * seconds,
                via="proxy",
                mode="repair",
                key=KEYS[self._skewed(len(KEYS))],
                model="scripted",
                question=self._questions[self._skewed(_QUESTIONS)],
                report=self._answer(),
                documents=(),
                risk_threshold=0.27,
                seconds={"total": 2.0, "retrieval": 0.01, "check": 0.02, "repair": 0.0},
            )

    def _answer(self) -> Answer:
        codes = self._random.choices([*_CODES], [*_CODES.values()], k=_SENTENCES_AN_ANSWER)
        is_unanswered = self._random.random() < _UNANSWERED
        sentences, rejected, start = [], [], 0
        for code in codes:
            sentences.append(self._sentence(Code.UNRELATED if is_unanswered else code, start))
            if not is_unanswered and self._random.random() < _REPAIRED:
                rejected.append(self._sentence(Code.OTHER_VALUE, start))
            start = sentences[-1].end + 1
        return Answer(
            text=" ".join(sentence.text for sentence in sentences),
            sentences=tuple(sentences),
            entities=(),
            retrievals=(),
            rejected=tuple(rejected),
            dropped=(),
            sources=(),
            usage=Usage(),
            finish_reason="stop",
        )

    def _sentence(self, code: Code, start: int) -> Sentence:
        text, quote = self._random.choices(self._texts, k=2)
        title = f"Page {self._skewed(PAGES)}"
        source = f"https://docs.example.com/handbook/{title.replace(' ', '-')}"
        is_decided = code not in SILENCES and code.status != "unknown"
        closest = (Passage(text=quote, source=source, title=title),) * (code != Code.UNRELATED)
        claim = Claim(
            head="",
            relation="",
            tail=text,
            status=code.status,
            code=code,
            reason=code.reason(quote[:12]),
            statement=text,
            snippet=quote if is_decided else None,
            source=source,
            title=title,
            closest=Closest(closest),
        )
        risks = (0.27, 0.99) if code.status == "unsupported" else (0.01, 0.26)
        return Sentence(
            text=text,
            start=start,
            end=start + len(text),
            status=code.status,
            risk=round(self._random.uniform(*risks), 3),
            claims=() if code == Code.NO_CLAIM else (claim,),
        )

    def _text(self, words: int) -> str:
        return " ".join(self._words[self._skewed(len(self._words))] for _ in range(words))

    def _skewed(self, count: int) -> int:
        """A number below `count`, and more often a small one."""
        return int(count * self._random.random() ** 3)
