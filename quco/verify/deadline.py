"""Keeps a judge that is down or late from holding up, or failing, an answer."""

from dataclasses import dataclass
from functools import partial

from kb_adapter.base.errors import Outage, QuCoError
from quco.base.concurrency import in_background
from quco.verify.judge import Case, Judge, Verdict


@dataclass(frozen=True)
class WithDeadline:
    inner: Judge
    seconds: float

    def judge(self, case: Case, verdict: Verdict) -> Verdict:
        try:
            found = in_background(partial(self.inner.judge, case, verdict)).result(self.seconds)
        except TimeoutError:
            raise Outage(f"the judge is late: no verdict in {self.seconds:g} seconds") from None
        except Exception as error:  # any judge may fail, and its message may quote the statement
            cause = error if isinstance(error, QuCoError) else type(error).__name__
            raise Outage(f"the judge is down: {cause}") from error
        if not isinstance(found, Verdict):
            raise QuCoError(f"the judge gave a {type(found).__name__}, which is no Verdict")
        return found
