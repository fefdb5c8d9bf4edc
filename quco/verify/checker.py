"""The one place where a sentence gets its verdict, for `check`, the loop and the proxy alike."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

from kb_adapter import Passage
from kb_adapter.base.errors import Outage, QuCoError
from quco.base.concurrency import side_by_side
from quco.base.lazy import lazy
from quco.codes import CONTRADICTIONS, Code
from quco.evidence.gathering import Gatherer
from quco.evidence.sources import Documents, Source
from quco.extract import Context, Extractor
from quco.extract.json_text import JsonText, places_of
from quco.extract.names import KnownNames
from quco.extract.sentences import Piece, split_sentences
from quco.extract.statements import Outline, Statement
from quco.infinigram import Corpus, CorpusUnavailable
from quco.infinigram.combined import is_remote
from quco.results import Entity, Report, Sentence
from quco.settings import Settings
from quco.tracing.timeline import Timeline
from quco.verify.cases import Cases, Progress
from quco.verify.conversation import Conversation
from quco.verify.detector.judge import DetectorJudge
from quco.verify.findings import Finding, Judged, finding_of
from quco.verify.judge import Case, Judge, Verdict, unless_on_another_subject

log = logging.getLogger(__name__)

MAX_TEXT_CHARS = 10_000_000

_STATED = Code.STATED, Code.ENTAILED


@dataclass(frozen=True)
class Checker:
    """The parts that all answers share."""

    extractor: Extractor
    judges: Sequence[Judge]  # the cheapest first
    kbs: Sequence[Source]
    corpus: Corpus | None  # where entities are counted
    known: KnownNames
    settings: Settings
    has_other_corpus: bool = False  # than the knowledge base
    outage: str = ""  # of the knowledge base, which may hold what the other sources lack
    timeline: Timeline | None = None  # of the one call that it serves

    def check(
        self, text: str, conversation: Conversation, documents: Sequence[Passage] = ()
    ) -> Report:
        return Report(text=text, sentences=tuple(self.sentences(text, conversation, documents)))

    def following(
        self, conversation: Conversation, documents: Sequence[Passage] = ()
    ) -> "AnswerCheck":
        if self.settings.preset == "paper":
            return PublishedCheck(self, replace(conversation, has_evidence=False), documents)
        return AnswerCheck(self, conversation, documents)

    def sentences(
        self, text: str, conversation: Conversation, documents: Sequence[Passage] = ()
    ) -> Iterator[Sentence]:
        """One at a time, so that a caller can stop."""
        if max(len(text), len(conversation.question)) > MAX_TEXT_CHARS:
            raise QuCoError(f"the text is over the limit of {MAX_TEXT_CHARS:,} characters")
        check = self.following(conversation, documents)
        if reply := JsonText.within(text, conversation.asks_for_json):
            placed = reply.placed()
        else:
            placed = places_of(pieces := split_sentences(text), pieces, 0)
        for piece, start, end in placed:
            yield check.finding_on(piece).sentence(text[start:end], start)
            check.go_past(piece)


class AnswerCheck:
    """Follows one answer. A draft that is not gone past leaves no trace."""

    def __init__(
        self, checker: Checker, conversation: Conversation, documents: Sequence[Passage] = ()
    ) -> None:
        self._checker = checker
        self.conversation, in_messages = conversation, conversation.evidence
        self.documents = (
            Documents(documents, in_messages.documents)
            if documents or in_messages.documents
            else None
        )
        self._given = documents
        self.notes = Documents((), in_messages.notes) if in_messages.notes else None
        self._progress = Progress(Outline(conversation.subject, asked_about=conversation.subject))
        self._latest: tuple[Piece, Progress, Finding] | None = None
        self._passed: list[Piece] = []  # by a policy that did not ask for their verdicts
        self._outage, self.timeline = checker.outage, checker.timeline or Timeline()

    @property
    def outage(self) -> str:
        return self._outage

    def entities(self) -> tuple[Entity, ...]:
        names, is_far = self._topics, is_remote(self._checker.corpus)
        return tuple(side_by_side(self._counted, names) if is_far else map(self._counted, names))

    def finding_on(self, piece: Piece, in_prompt: Sequence[Passage] = ()) -> Finding:
        if self._latest and self._latest[0] == piece:
            return self._latest[2]
        for passed in self._passed:
            _, self._progress = self._judged(passed, self._progress, in_prompt)
        self._passed.clear()
        finding, progress = self._judged(piece, self._progress, in_prompt)
        self._latest = piece, progress, finding
        return finding

    def go_past(self, piece: Piece) -> None:
        if self._latest and self._latest[0] == piece:
            self._progress = self._latest[1]
        else:
            self._passed.append(piece)
        self._latest = None

    def previewer(self) -> Callable[[Piece], Finding]:
        """Gives the verdicts that the next pieces would get, if each were gone past."""
        progress = self._progress

        def preview(piece: Piece) -> Finding:
            nonlocal progress
            finding, progress = self._judged(piece, progress, ())
            return finding

        return preview

    def closest(self) -> list[Passage]:
        """The passages with most of the question's words, if it is on the sources' subject."""
        try:
            is_on_topic = self._cases.topic_of_question[1]
        except Outage:
            return []
        return [
            parsed.passage
            for parsed in self._cases.gatherer.on_question().parsed_passages
            if is_on_topic
        ]

    def _judged(
        self, piece: Piece, progress: Progress, in_prompt: Sequence[Passage]
    ) -> tuple[Finding, Progress]:
        if not piece.text:
            return Finding(), progress
        with self.timeline.stage("check") as stage:
            finding, progress = self._of_statements(piece, progress, in_prompt)
            finding = finding.without_unknown() if self._checker.settings.sources_only else finding
            stage.judged(sentence := finding.sentence(piece.text, 0))
        return finding, progress.after(sentence)

    def _of_statements(
        self, piece: Piece, progress: Progress, in_prompt: Sequence[Passage]
    ) -> tuple[Finding, Progress]:
        statements, progress = self._statements_in(piece, progress)
        findings, context = [], self._cases.context(progress)
        if progress.novelties or not self.conversation.question:  # no remark can be the answer now
            statements = [one for one in statements if not one.is_remark]
        for statement in filter(self._judges_of, statements):
            try:
                case, progress = self._case_of(statement, context, progress, in_prompt)
                findings.append(finding_of(*self._by_all_sources(case, context, progress)))
            except Exception as error:  # any extractor or judge may fail, and that is no pass
                findings.append(Finding.of_failure(statement, self._failure(error)))
        return Finding.joined(findings), progress

    def _statements_in(
        self, piece: Piece, progress: Progress
    ) -> tuple[Sequence[Statement], Progress]:
        statements, outline = progress.outline.read(piece)
        return statements, replace(progress, outline=outline)

    def _case_of(
        self,
        statement: Statement,
        context: Context,
        progress: Progress,
        in_prompt: Sequence[Passage],
    ) -> tuple[Case, Progress]:
        return self._cases.of(statement, context, progress)

    def _by_all_sources(self, case: Case, context: Context, progress: Progress) -> Judged:
        """Anyone can paste a text, so a knowledge base's word counts before that of a message.
        Its notes have a say where no other source has."""
        verdict = self._verdict_on(case)
        on_topic = replace(progress, is_on_topic=True, parsed_passages=())
        if self._may_be_overruled(verdict):
            own, _ = self._cases_without_messages.of(case.statement, context, on_topic)
            said = self._verdict_on(own)
            if said.status != verdict.status and said.code in (*CONTRADICTIONS, *_STATED):
                return Judged(own, said)
        if self.notes and not (verdict.status in ("supported", "unchecked") or verdict.has_source):
            noted, _ = self._cases_of_notes.of(case.statement, context, on_topic)
            if (said := self._verdict_on(noted)).status == "supported" or said.has_source:
                return Judged(noted, said)
        return Judged(case, verdict)

    def _may_be_overruled(self, verdict: Verdict) -> bool:
        in_messages = self.conversation.evidence
        is_pasted = len(in_messages.documents) > len(in_messages.results) and self._checker.kbs
        is_of_a_page = verdict.excerpt and not verdict.excerpt.parsed.is_given
        return bool(is_pasted and verdict.status != "unchecked" and not is_of_a_page)

    def _verdict_on(self, case: Case) -> Verdict:
        verdict = self._presumed(case)
        for judge in self._judges_of(case.statement):
            verdict = judge.judge(case, verdict)
        verdict = unless_on_another_subject(case, verdict)
        if verdict.status in ("supported", "unchecked") or verdict.has_source:
            return verdict
        if self._outage:
            return Verdict(Code.OUTAGE, detail=self._outage)
        if verdict.status == "unsupported" and self._is_in_the_conversation(case):
            return Verdict(Code.ONLY_TOLD)
        return verdict

    def _presumed(self, case: Case) -> Verdict:
        """Before any judge has spoken."""
        if case.statement.is_remark or (case.statement.kind == "code" and not case.is_on_topic):
            return Verdict(Code.NO_CLAIM)
        return Verdict(Code.UNCONFIRMED if case.is_on_topic else Code.UNRELATED)

    def _is_in_the_conversation(self, case: Case) -> bool:
        return self.conversation.states(case)

    def _subjects(self) -> list[str]:
        return self.conversation.subjects_among(self._topics)

    def _judges_of(self, statement: Statement) -> Sequence[Judge]:
        """Only the detector can find a claim where the rules see none, as in "Yes, you can"."""
        judges = self._checker.judges
        return (
            [j for j in judges if isinstance(j, DetectorJudge)] if statement.is_remark else judges
        )

    @lazy
    def _topics(self) -> list[str]:
        question, history = self.conversation.question, self.conversation.history
        try:
            return self._checker.extractor.entities(question, history) if question else []
        except Exception as error:
            self._failure(error)
            return []

    @lazy
    def _cases(self) -> Cases:
        checker, conversation = self._checker, self.conversation
        topics = self._subjects()
        gatherer = Gatherer(
            self.documents,
            checker.kbs,
            conversation.question,
            topics,
            checker.settings.top_k,
            is_counted=checker.corpus is not None,
            on_outage=self._note_outage,
        )
        return Cases(
            checker.extractor,
            checker.known,
            gatherer,
            conversation,
            topics,
            checker.settings.risk_threshold,
            extracts_all=checker.has_other_corpus,
        )

    @lazy
    def _cases_of_notes(self) -> Cases:
        gatherer = replace(self._cases.gatherer, documents=self.notes, kbs=(), is_counted=False)
        return replace(self._cases, gatherer=gatherer)

    @lazy
    def _cases_without_messages(self) -> Cases:
        results = self.conversation.evidence.results
        documents = Documents(self._given, results) if self._given or results else None
        unsaid = Conversation.of(self.conversation.question)
        gatherer = replace(self._cases.gatherer, documents=documents)
        return replace(self._cases, gatherer=gatherer, conversation=unsaid)

    def _counted(self, name: str) -> Entity:
        corpus = self._checker.corpus
        try:
            return Entity(name=name, count=corpus.count(name).value if corpus else None)
        except CorpusUnavailable as error:
            self._failure(error)
            return Entity(name=name, count=None)

    def _note_outage(self, outage: Outage) -> None:
        self._outage = self._failure(outage).detail

    def _failure(self, error: Exception) -> Verdict:
        is_outage = isinstance(error, Outage)
        if is_outage and self._checker.settings.on_outage == "refuse":
            raise error
        # Another library's message may quote the user's text.
        is_ours = isinstance(error, QuCoError)
        cause = str(error) if is_ours else f"the check raised {type(error).__name__}"
        log.warning("%s", cause)
        return Verdict(Code.OUTAGE if is_outage else Code.FAILED, detail=cause)


class PublishedCheck(AnswerCheck):
    """Under `paper`: it reads each sentence as it was written, and goes by its triples alone."""

    def finding_on(self, piece: Piece, in_prompt: Sequence[Passage] = ()) -> Finding:
        self._latest = None  # the prompt's passages decide nothing, but they are cited
        return super().finding_on(piece, in_prompt)

    def _statements_in(
        self, piece: Piece, progress: Progress
    ) -> tuple[Sequence[Statement], Progress]:
        return [Statement(piece.text)][: piece.prose], progress

    def _case_of(
        self,
        statement: Statement,
        context: Context,
        progress: Progress,
        in_prompt: Sequence[Passage],
    ) -> tuple[Case, Progress]:
        return self._cases.as_published(statement, context, in_prompt), progress

    def _presumed(self, case: Case) -> Verdict:
        return Verdict(Code.NO_CLAIM)

    def _is_in_the_conversation(self, case: Case) -> bool:
        return False

    def _subjects(self) -> list[str]:
        return self._topics
