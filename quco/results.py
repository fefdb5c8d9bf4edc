"""What an answer is made of. `model_dump_json()` of these is what `--json` prints."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from pydantic import BaseModel, ConfigDict, Field
from pydantic.json_schema import SkipJsonSchema

from kb_adapter import Passage
from quco.codes import Code
from quco.codes import Status as Status
from quco.messages import ToolCall

Signals = dict[str, float]

#: Our own index stops counting a claim's co-occurrences here, unless the threshold is higher.
COUNTED_UP_TO = 100

_WORST_FIRST: tuple[Status, ...] = ("unsupported", "unknown", "supported", "unchecked")


def worst(statuses: Iterable[Status]) -> Status:
    return min(statuses, key=_WORST_FIRST.index, default="unchecked")


class _Result(BaseModel):
    model_config = ConfigDict(frozen=True)


class Entity(_Result):
    name: str
    count: int | None  # None where no corpus could be asked


@dataclass(frozen=True)
class Closest:
    """What a reviewer reads where no source decided. It is neither printed nor compared."""

    quotes: tuple[Passage, ...] = field(default=(), compare=False)


class Claim(_Result):
    head: str
    relation: str
    tail: str
    status: Status
    code: Code | None = None  # None only from a policy of one's own
    reason: str = ""
    statement: str = ""  # what was judged, as it would stand alone
    doubted: tuple[str, ...] = ()  # the words of an unsupported claim that no source bears out
    count: int | None = None  # co-occurrences found; None where no corpus could be asked
    snippet: str | None = None  # the evidence for or against it, where a source has text
    source: str | None = None
    title: str = ""  # of the snippet's page
    section: str = ""
    source_confidence: float | None = None  # None for an unrated page, and for a corpus
    closest: SkipJsonSchema[Closest] = Field(default=Closest(), exclude=True, repr=False)

    @property
    def quotes(self) -> tuple[Passage, ...]:
        """The evidence that decided, or else the closest."""
        if not self.snippet:
            return self.closest.quotes
        text, source = self.snippet, self.source or ""
        return (Passage(text=text, source=source, title=self.title, section=self.section),)


def weakest_support(claims: Iterable[Claim]) -> float | None:
    rated = (claim.source_confidence for claim in claims if claim.status == "supported")
    return min((value for value in rated if value is not None), default=None)


class Sentence(_Result):
    """`text` is `answer.text[start:end]`. A rejected draft has the offsets it would have had."""

    text: str
    start: int
    end: int
    status: Status
    risk: float | None = None  # of its riskiest statement, from 0 to 1
    claims: tuple[Claim, ...] = ()
    source_confidence: float | None = None  # of the weakest page on which it rests


class Retrieval(_Result):
    query: str
    reason: str
    passages: tuple[Passage, ...]


class Usage(_Result):
    """Summed over all model calls, rejected drafts included."""

    prompt_tokens: int = 0
    completion_tokens: int = 0
    model_calls: int = 0
    exact: bool = True  # False where a model did not report its tokens and they are estimated

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            prompt_tokens=self.prompt_tokens + other.prompt_tokens,
            completion_tokens=self.completion_tokens + other.completion_tokens,
            model_calls=self.model_calls + other.model_calls,
            exact=self.exact and other.exact,
        )


class Report(_Result):
    """A text with the verdict on each sentence."""

    text: str
    sentences: tuple[Sentence, ...]
    log_id: str | None = None  # of its record, where there is a verdict log


class Answer(Report):
    entities: tuple[Entity, ...]
    retrievals: tuple[Retrieval, ...]
    rejected: tuple[Sentence, ...]
    dropped: tuple[Sentence, ...]
    sources: tuple[Passage, ...]
    usage: Usage
    finish_reason: str  # "stop", "length", or what else the server said
    tool_calls: tuple[ToolCall, ...] = ()  # as the model made them, unchecked
    is_json: bool = False  # whether the text is JSON, whose string values were checked
    confidence: float = 0.0  # the chance that it is right; of the withheld one, after abstaining
    calibrated: bool = False  # whether that number was fitted for this set-up
    calibration: str = ""  # the same in words, with the reason
    signals: Signals = {}  # from which it was made
    abstained: bool = False
    withheld: str | None = None  # the text in whose place it abstained
