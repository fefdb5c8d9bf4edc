"""What is kept of each call: its spans, and its entry in the verdict log."""

import time
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Literal, TypeVar

from kb_adapter import Passage
from kb_adapter.base.words import contains
from quco.codes import Code
from quco.generate import Released, Written
from quco.generate.follow_ups import leaned_on_by
from quco.log.entry import Entry
from quco.messages import ChatMessage
from quco.results import Claim, Report, Sentence
from quco.settings import Settings
from quco.tracing.spans import Tracer
from quco.tracing.timeline import Timeline, Via
from quco.verify.conversation import Conversation

if TYPE_CHECKING:
    from quco.log.writer import VerdictLog

R = TypeVar("R", bound=Report)

_SUBJECT_CHARS = 200


class Records:
    def __init__(self, settings: Settings) -> None:
        self._tracer = Tracer(
            settings.otlp_endpoint, settings.trace_text, settings.keep_personal_data
        )
        self.log: VerdictLog | None = None
        if settings.verdict_log:
            from quco.log import writer

            self.log = writer.VerdictLog(
                settings.verdict_log, settings.log_days, settings.log_max_mb
            )

    def timeline(
        self, via: Via, key: str = "", headers: Mapping[str, str] | None = None
    ) -> Timeline:
        return Timeline(self._tracer, via, key, headers or {})

    def flush(self) -> None:
        """For a process that a signal will end, so that nothing is written at its exit."""
        if self.log:
            self.log.flush()
        self._tracer.flush()

    def keep(
        self,
        report: R,
        timeline: Timeline,
        mode: Literal["repair", "monitor", "check"],
        conversation: Conversation,
        documents: Sequence[Passage],
        settings: Settings,
        sources: tuple[str, ...],
    ) -> R:
        """Gives the report with the id of its entry."""
        if timeline.outermost:
            timeline.outermost.answered(timeline.id, mode, conversation.question, report)
        if not (self.log and timeline.via):
            return report
        stages = {name: timeline.seconds.get(name, 0) for name in ("retrieval", "check", "repair")}
        in_messages = conversation.evidence
        entry = Entry(
            id=timeline.id,
            time=timeline.started,
            via=timeline.via,
            mode=mode,
            key=timeline.key,
            model="" if mode == "check" else settings.model or "",
            question=conversation.question,
            report=report,
            documents=(*documents, *in_messages.documents),
            risk_threshold=settings.risk_threshold,
            seconds={"total": time.time() - timeline.started, **stages},
            sources=sources,
            no_answer=settings.no_answer,
            user=timeline.user,
            subject=_subject_of(conversation),
            keeps_personal_data=settings.keep_personal_data,
        )
        self.log.add(entry)
        return report.model_copy(update={"log_id": timeline.id})

    def keep_cut(
        self,
        gone_out: Sequence[Released | Written],
        timeline: Timeline,
        conversation: Conversation,
        documents: Sequence[Passage],
        settings: Settings,
        sources: tuple[str, ...],
    ) -> None:
        """Of a stream that failed, or whose reader has left."""
        if written := "".join(one.text for one in gone_out if isinstance(one, Written)):
            cause = "the stream ended early"
            self.keep_skipped(conversation.question, written, cause, timeline, settings, sources)
            return
        sentences = tuple(one.sentence for one in gone_out if isinstance(one, Released))
        report = Report(text="".join(one.text for one in gone_out), sentences=sentences)
        self.keep(report, timeline, settings.mode, conversation, documents, settings, sources)

    def keep_skipped(
        self,
        question: str,
        text: str,
        cause: str,
        timeline: Timeline,
        settings: Settings,
        sources: tuple[str, ...],
    ) -> None:
        """The whole text stands as one sentence."""
        code, reason = Code.SKIPPED, Code.SKIPPED.reason(cause)
        claim = Claim(head="", relation="", tail="", status=code.status, code=code, reason=reason)
        whole = Sentence(text=text, start=0, end=len(text), status=code.status, claims=(claim,))
        asked = Conversation([ChatMessage("user", question)], has_evidence=False)
        self.keep(
            Report(text=text, sentences=(whole,)),
            timeline,
            settings.mode,
            asked,
            (),
            settings,
            sources,
        )


def _subject_of(conversation: Conversation) -> str:
    """What a follow-up leaves unsaid: a name, or else the earlier question."""
    if not (earlier := leaned_on_by(conversation.question, conversation.history)):
        return ""
    name = conversation.subject.strip("`")
    return (
        ""
        if name and contains(conversation.question, name)
        else name or earlier[0][-_SUBJECT_CHARS:]
    )
