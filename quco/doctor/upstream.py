"""Whether the model's server answers, and whether it continues a partial answer."""

import time
from collections.abc import Iterator
from functools import partial

from kb_adapter.base.errors import QuCoError
from quco.base.concurrency import Cancellation, wait_for
from quco.doctor.outcome import Outcome, attempt
from quco.generate.models.server import ServerModel
from quco.model import Request
from quco.settings import Settings
from quco.settings.groups import Continuation
from quco.wire.errors import ApiError, Unreachable

_TASK = "Repeat this text exactly: The gate is red. The door is blue. The roof is green."
_START, _SAID, _DUE = "The gate is red.", "gate", "door"
_HALF, _OTHER_HALF = f"{_START} The door", "is"
_WAYS: tuple[Continuation, ...] = "flags", "prefill", "instruct"
_MAX_TOKENS = 24
_UNREACHABLE = "Start the server, or correct --upstream. One that is only slow needs --timeout."
_BY_STATUS = {
    401: "Put the server's key into QUCO_API_KEY.",
    403: "Put a key that may use this model into QUCO_API_KEY.",
    404: "Check the path of --upstream, and the name of --model.",
    429: "Try again later, or raise the key's quota.",
}
_OTHERWISE = "Check --upstream, --model and --extra-body against the server's own log."


class _Examined(ServerModel):
    """Tells what a model otherwise keeps to itself."""

    @property
    def listed(self) -> list[str]:
        return [str(model["id"]) for model in self._server.listed]

    @property
    def name(self) -> str:
        """Where none is listed, the reply to a made-up name tells why: often a missing key."""
        is_known = self._settings.model or self.listed or "/deployments/" in self._endpoint.url
        return super().name if is_known else "default"

    @property
    def has_refused_prefill(self) -> bool:
        return "prefill" in self._server.habits_of(self.name).refused

    def way(self) -> Continuation:
        choosing = self._server.continuation_for(self.name, self._endpoint.send, self._call)
        return wait_for(choosing, Cancellation())

    def reply(self, start: str = "") -> str:
        request = Request([{"role": "user", "content": _TASK}], start, _MAX_TOKENS)
        text = "".join(chunk.text for chunk in self.stream(request))
        return text.rpartition("</think>")[2].strip().lower()

    def continues(self) -> bool:
        reply = self.reply(_START)
        if _DUE not in reply or _SAID in reply:
            return False
        if self.way() == "instruct" or self.has_refused_prefill:
            return True
        # In a new turn, too, a model may guess the next sentence. It will not finish half of one.
        return self.reply(_HALF).startswith(_OTHER_HALF)


def upstream_trials(settings: Settings) -> Iterator[tuple[str, Outcome]]:
    if not settings.base_url:
        yield "upstream", Outcome("skipped", "none is named", "Name it with --upstream URL.")
        return
    try:
        model = _Examined(settings.base_url, settings)
        outcome = _answering(model, settings)
    except QuCoError as error:
        outcome = Outcome("failed", str(error), _advice_on(error.__cause__))
    yield "upstream", outcome
    if outcome.state == "ok":
        advice = "Set --continuation instruct, which every server understands."
        yield "continuation", attempt(partial(_continuing, model, settings), advice)
    else:
        yield "continuation", Outcome("skipped", "it needs an answer of the upstream")


def _answering(model: _Examined, settings: Settings) -> Outcome:
    if model.listed[1:] and not settings.model:
        offer = ", ".join(model.listed[:8])
        advice = "Name one with --model, to have it tried."
        return Outcome("warning", f"it lists several models, such as {offer}", advice)
    started = time.monotonic()
    if not model.reply():
        return Outcome("failed", f"{model.name} gave an empty answer", _OTHERWISE)
    return Outcome("ok", f"{model.name} answered in {time.monotonic() - started:.1f} seconds")


def _continuing(model: _Examined, settings: Settings) -> Outcome:
    if model.continues():
        if model.has_refused_prefill and settings.continuation != "auto":
            detail = f"the server refuses '{settings.continuation}', so each repair is sent twice"
            return Outcome("warning", detail, "Set --continuation instruct.")
        return Outcome("ok", f"it goes on from a partial answer, by '{model.way()}'")
    detail = f"by '{model.way()}', the model does not go on from a partial answer"
    for way in _WAYS:
        if way != model.way() and _works(way, settings):
            advice = f"Set --continuation {way}, which worked."
            return Outcome("failed" if settings.mode == "repair" else "warning", detail, advice)
    advice = "Repairs will take longer and fail more often. A larger model may do better."
    return Outcome("warning", f"{detail}, nor by any other way", advice)


def _works(way: Continuation, settings: Settings) -> bool:
    model = _Examined(settings.base_url or "", settings.model_copy(update={"continuation": way}))
    return model.continues() and not model.has_refused_prefill


def _advice_on(cause: BaseException | None) -> str:
    if isinstance(cause, Unreachable):
        return _UNREACHABLE
    return _BY_STATUS.get(cause.status, _OTHERWISE) if isinstance(cause, ApiError) else _OTHERWISE
