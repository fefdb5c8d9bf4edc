"""An extractor that asks a language model, in the output format of QuCo-extractor-0.5B."""

import ast
import json
import re
from collections.abc import Sequence

from quco.extract import references
from quco.extract.extractor import Context, ExtractionError, Triple
from quco.extract.language import lexicon
from quco.extract.names import KnownNames
from quco.extract.rules import MAX_ENTITIES, RuleExtractor
from quco.model import Model, ModelError, Request

_MAX_TOKENS = 256
_CLAIMS_TASK = (
    "List the facts that the sentence states, as JSON: [[head, relation, tail], ...]. Copy names, "
    "dates and numbers exactly. For a question, an opinion or a conclusion, reply []."
)
_CLAIMS_EXAMPLES = {
    "Carmen was composed by Georges Bizet in 1875.": [
        ["Carmen", "composed by", "Georges Bizet"],
        ["Carmen", "composed in", "1875"],
    ],
    "Thanks for asking!": [],
    "Ada Lovelace's father was Lord Byron.": [["Ada Lovelace", "father", "Lord Byron"]],
    "She was not born in Paris.": [["She", "not born in", "Paris"]],
    "The gateway listens on port 8443.": [["gateway", "listens on port", "8443"]],
}
_ENTITIES_TASK = "List the things that the question names, as JSON: [[name], ...]."
_ENTITIES_EXAMPLES = {
    "Which is deeper, Lake Bled or Loch Ness?": [["Lake Bled"], ["Loch Ness"]],
    "who runs the mail gateway?": [["mail gateway"]],
}
_DENIAL = re.compile(r"\b(?:not|never|nicht)\b ?|n't\b")


class ModelExtractor(RuleExtractor):
    def __init__(self, model: Model, known: KnownNames | None = None) -> None:
        super().__init__(known)
        self._model = model

    def entities(self, question: str, history: Sequence[str] = ()) -> list[str]:
        rows = self._ask(_ENTITIES_TASK, _ENTITIES_EXAMPLES, question)
        named = [row[0] for row in rows]
        named = [name for name in named if name.lower() not in lexicon.PRONOUNS]
        return list(dict.fromkeys(named))[:MAX_ENTITIES] or super().entities(question, history)

    def statement(self, text: str, context: Context) -> list[Triple]:
        claims = []
        for row in self._ask(_CLAIMS_TASK, _CLAIMS_EXAMPLES, text):
            if len(row) == 2:  # a subject and a relation, with no tail to look for
                continue
            if len(row) != 3:
                raise ExtractionError("the extractor's model gave a row without two or three parts")
            head, relation, tail = row
            # A model that invents or mends a tail would have its own words checked.
            if not references.overlap(tail, text):
                raise ExtractionError("the extractor's model gave a tail that the text lacks")
            subject: references.Subject | None = references.Subject(head)
            if head.lower() in lexicon.PRONOUNS:
                subject = references.unnamed(head.lower(), "", context, names_holder=False)
            if subject:
                affirmed, denials = _DENIAL.subn("", relation)
                claims.append(subject.claim(affirmed, tail, bool(denials)))
        return claims

    def _ask(self, task: str, examples: dict[str, list[list[str]]], text: str) -> list[list[str]]:
        message = {"role": "user", "content": _prompt(task, examples, text)}
        request = Request([message], max_tokens=_MAX_TOKENS)
        try:
            reply = "".join(chunk.text for chunk in self._model.stream(request))
        except ModelError as error:
            raise ExtractionError(str(error)) from error
        return _rows(reply, one_row_if_flat=task == _CLAIMS_TASK)


def _prompt(task: str, examples: dict[str, list[list[str]]], text: str) -> str:
    """QuCo-extractor-0.5B was trained on one message of this layout."""
    shown = (
        f"**Example {number}:**\nSentence:\n{example}\nentities:\n{json.dumps(rows)}\n\n"
        for number, (example, rows) in enumerate(examples.items(), 1)
    )
    return f"{task}\n---\n{''.join(shown)}Your Task:\nSentence:{text}\nentities:\n"


def _rows(reply: str, one_row_if_flat: bool) -> list[list[str]]:
    listing = reply[reply.find("[") : reply.rfind("]") + 1]
    try:
        rows = json.loads(listing) if "['" not in listing else ast.literal_eval(listing)
    except (MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
        rows = None
    if isinstance(rows, list) and rows and all(isinstance(part, str) for part in rows):
        rows = [rows] if one_row_if_flat else [[name] for name in rows]
    if not isinstance(rows, list) or not all(map(_is_row, rows)):
        raise ExtractionError("the extractor's model gave no list of lists")
    return [[str(part).strip() for part in row] for row in rows]


def _is_row(row: object) -> bool:
    if not isinstance(row, list) or not row:
        return False
    return all(isinstance(part, str | int | float) and str(part).strip() for part in row)
