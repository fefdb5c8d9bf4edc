"""Monitor mode: the model's own reply goes out as it comes, and its verdicts follow."""

from collections.abc import Generator
from dataclasses import dataclass

from quco.generate.citing import sources_of
from quco.generate.drafting import usage_of
from quco.generate.driving import Reader
from quco.generate.events import Aside, Event, Finished, Released, Written
from quco.generate.writing import Task
from quco.messages import ToolCall
from quco.model import Chunk
from quco.results import Answer, Sentence
from quco.verify.checker import Checker


@dataclass(eq=False)
class _Eager(Reader):
    """Lets the loop go on after every chunk."""

    def feed(self, chunk: Chunk | None) -> bool:
        self.request.cancellation.check()
        super().feed(chunk)
        return True


def monitored(task: Task, checker: Checker) -> Generator[Event | Reader]:
    call, told = _Eager(task.request), 0
    while call.is_open:
        yield call
        for chunk in call.chunks[told:]:
            yield from [Aside(chunk.aside)] if chunk.aside is not None else ()
            yield from [Written(chunk.text)] if chunk.text else ()
        told = len(call.chunks)
    text, sentences, end = "".join(chunk.text for chunk in call.chunks), list[Sentence](), 0
    for sentence in checker.sentences(text, task.conversation, task.documents):
        sentences.append(sentence)
        yield Released(text[end : sentence.end], sentence)
        end = sentence.end
    if text[end:]:
        yield Released(text[end:], Sentence(text="", start=end, end=end, status="unchecked"))
    endings = ["stop", *(chunk.finish_reason for chunk in call.chunks if chunk.finish_reason)]
    read = max((chunk.prompt_tokens or 0 for chunk in call.chunks), default=0)
    answer = Answer(
        text=text,
        sentences=tuple(sentences),
        entities=(),
        retrievals=(),
        rejected=(),
        dropped=(),
        sources=tuple(sources_of(sentences, ())),
        usage=usage_of(call.request, read or None, sum(c.tokens + c.thinking for c in call.chunks)),
        finish_reason=endings[-1],
        tool_calls=tuple(c.aside for c in call.chunks if isinstance(c.aside, ToolCall)),
    )
    yield Finished(answer)
