"""The judge that asks a language model."""

import re
from contextlib import closing
from dataclasses import dataclass, replace

from kb_adapter import Passage
from kb_adapter.base.errors import QuCoError
from quco.codes import Code
from quco.messages import Message
from quco.model import Model, Request, chunks_of
from quco.prompt import quoted
from quco.verify.judge import Case, Verdict, not_stated
from quco.verify.premises import premise_of

_PREMISE_CHARS = 1500
_MAX_TOKENS = 1024  # room for a model that thinks first; any other is stopped at its first word
_TASK = (
    "You compare a statement with reference material. Reply with one word: STATED if the "
    "material says all of it, in whatever words; CONTRADICTED if it says otherwise; MISSING if "
    "it does not say."
)
_EXAMPLES = (
    ("Tapes are kept for a fortnight.", "Tapes are stored for two weeks.", "STATED"),
    ("The gate opens only for staff.", "The gate is painted green.", "MISSING"),
    ("The gate opens only for staff.", "Anyone can open the gate.", "CONTRADICTED"),
)
_THOUGHT = re.compile(r"\A\s*<think>.*?(?:</think>|\Z)", re.S)
_RULING = re.compile(r"\W*(stated|contradicted|missing)", re.I)
_RISKS = {"stated": 0.02, "missing": 0.8, "contradicted": 0.95}


@dataclass(frozen=True)
class ModelJudge:
    model: Model

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        if verdict.is_settled or not case.excerpts:
            return verdict
        ruling = self._ruling(premise_of(case, _PREMISE_CHARS), case.statement.text)
        risk, closest = _RISKS[ruling], case.comparison.covering[0][0]
        if ruling == "stated":
            kept = (
                verdict
                if verdict.status == "supported"
                else Verdict(Code.ENTAILED, excerpt=closest)
            )
            return replace(kept, risk=risk)
        if risk < case.threshold:
            return Verdict(Code.UNCONFIRMED, risk)
        if ruling == "contradicted":
            return Verdict(Code.CONTRADICTED, risk, closest)
        return not_stated(case, risk)

    def _ruling(self, premise: str, statement: str) -> str:
        messages: list[Message] = [{"role": "system", "content": _TASK}]
        for material, example, ruling in _EXAMPLES:
            messages += [_asking(material, example), {"role": "assistant", "content": ruling}]
        request = Request([*messages, _asking(premise, statement)], max_tokens=_MAX_TOKENS)
        reply = ""
        with closing(chunks_of(self.model, request)) as chunks:
            for chunk in chunks:
                said = _THOUGHT.sub("", reply := reply + chunk.text)
                if found := _RULING.match(said):
                    return found[1].lower()
                if len(said.split()) > 1:
                    break
        raise QuCoError("the judge's model gave no ruling")


def _asking(material: str, statement: str) -> Message:
    return {
        "role": "user",
        "content": f"{quoted([Passage(text=material)])}\n\nStatement: {statement}",
    }
