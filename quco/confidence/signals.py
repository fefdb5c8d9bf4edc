"""What the loop saw on the way to an answer, as numbers that a calibrator can weigh.

The names and their meanings are part of a calibrator's stored format.
"""

import math
from collections.abc import Sequence
from itertools import accumulate
from statistics import fmean

from kb_adapter import Passage
from kb_adapter.base.words import contains, unqualified, words
from quco.codes import Code
from quco.extract.language import lexicon
from quco.generate import Chunk
from quco.grading.answers import answer_key, conclusion_of, gist_of
from quco.results import Answer, Signals
from quco.verify.spellings import kind_of_value

_ENDING_TOKENS = 8
_UNMEASURED = 0.25  # the risk of an answer in which nothing could be checked


def signals_of(answer: Answer, question: str) -> Signals:
    said = " ".join(sentence.text for sentence in answer.sentences)  # without hedges
    passages = [passage for retrieval in answer.retrievals for passage in retrieval.passages]
    found = _of_verdicts(answer) | _of_sources(answer, passages)
    gist, key = gist_of(said), answer_key(said, question)
    return found | _of_wording(said, gist, key, question) | _of_grounding(gist, key, passages)


def of_tokens(calls: Sequence[Sequence[Chunk]], reply: str) -> Signals:
    """The last call holds the answer's end. Where the gist recurs, it is only being copied."""
    last = [chunk.logprob for chunk in calls[-1] if chunk.logprob is not None] if calls else []
    if not last:
        return {}
    gist = gist_of(reply)
    first = next(filter(None, (_logprobs_of(gist, chunks) for chunks in calls)), last)
    return {
        "logprob_mean": fmean(last),
        "logprob_least": min(last),
        "logprob_ending": fmean(last[-_ENDING_TOKENS:]),
        "logprob_gist": min(first),
    }


def _logprobs_of(phrase: str, chunks: Sequence[Chunk]) -> list[float]:
    start = "".join(chunk.text for chunk in chunks).find(phrase)
    ends = accumulate(len(chunk.text) for chunk in chunks)
    return [
        chunk.logprob
        for chunk, end in zip(chunks, ends, strict=True)
        if chunk.logprob is not None and 0 <= start < end < start + len(phrase + chunk.text)
    ]


def _of_verdicts(answer: Answer) -> Signals:
    claims = [claim for sentence in answer.sentences for claim in sentence.claims]
    statuses = [sentence.status for sentence in (*answer.sentences, *answer.dropped)]
    corrected = sum(c.code == Code.WRONG_ORDER for s in answer.rejected for c in s.claims)
    risks = [s.risk for s in (*answer.sentences, *answer.dropped) if s.risk is not None]
    return {
        "highest_risk": math.sqrt(max(risks, default=_UNMEASURED)),  # most of them are low
        "mean_risk": math.sqrt(fmean(risks or [_UNMEASURED])),
        "any_unsupported": "unsupported" in statuses,
        **{
            status: statuses.count(status) / max(len(statuses), 1)
            for status in ("supported", "unsupported", "unknown")
        },
        "ends_supported": statuses[-1:] == ["supported"],
        "relations_read": fmean([claim.code == Code.STATED for claim in claims] or [0]),
        "order_checked": any(
            claim.code in (Code.RIGHT_ORDER, Code.WRONG_ORDER) for claim in claims
        ),
        "repairs": math.log1p(len(answer.rejected) - corrected),
        "cut_short": answer.finish_reason not in ("stop", "tool_calls"),
    }


def _of_sources(answer: Answer, passages: Sequence[Passage]) -> Signals:
    counts = [entity.count for entity in answer.entities if entity.count is not None]
    ratings = (sentence.source_confidence for sentence in answer.sentences)
    first = answer.retrievals[0].passages if answer.retrievals else ()
    # Another retriever's scores have no known scale.
    scores = [passage.score for passage in first if passage.why] + [0, 0]
    return {
        "rarest_entity": math.log1p(min(counts, default=0)),
        "has_passages": bool(passages),
        "best_score": scores[0],
        "second_score": scores[1],
        "source_confidence": min((rating for rating in ratings if rating is not None), default=1),
    }


def _of_wording(said: str, gist: str, key: tuple[str, ...], question: str) -> Signals:
    is_yes_or_no = key in (("yes",), ("no",))
    is_date, repeats = kind_of_value(gist) == "date", contains(question, gist)
    return {
        "question_length": math.log1p(len(words(question))),
        "length": math.log1p(len(words(said))),
        "gist_length": math.log1p(len(words(gist))),
        "concludes": conclusion_of(said) is not None,
        "yes_or_no": is_yes_or_no,
        "says_no": key == ("no",),
        "is_date": is_date,
        "date_unasked": is_date != contains(question, "when", "year", "date", "birthday", "wann"),
        "bare_year": is_date and gist.isdigit() and not contains(question, "year", "jahr"),
        "has_parts": not is_date and "," in gist,
        "denies": not is_yes_or_no and not lexicon.NEGATIONS.isdisjoint(words(said)),
        "repeats_question": repeats,
        # The answer to a choice stands in the question, and any other should not.
        "choice_unasked": not is_yes_or_no and repeats != contains(question, "or", "oder"),
    }


def _of_grounding(gist: str, key: tuple[str, ...], passages: Sequence[Passage]) -> Signals:
    shown = {word for passage in passages for word in words(passage.titled_text)}
    return {
        "is_title": any(contains(gist, unqualified(p.title)) for p in passages if p.title),
        "words_in_passages": fmean([word in shown for word in key] or [0]),
        "quotes_passage": any(contains(passage.titled_text, gist) for passage in passages),
    }
