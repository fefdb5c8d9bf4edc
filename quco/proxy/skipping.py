"""Decides whether a request passes through unchecked. The words in its messages have no say."""

from kb_adapter.base.errors import QuCoError
from quco.proxy.access import Caller
from quco.wire.dialect import FORCED_CALL, NO_TOKENS, Asked, Dialect, Unchecked, unchecked_if
from quco.wire.errors import ApiError


def asked_in(dialect: Dialect) -> Asked:
    """Raises `Unchecked`, with the cause."""
    try:
        asked = dialect.parse()
    except (AttributeError, LookupError, TypeError, QuCoError):  # the upstream will say why
        raise Unchecked("no question") from None
    unchecked_if(not asked.conversation, "no question")
    return asked


def to_check(dialect: Dialect, caller: Caller, is_wanted: bool, is_exempt: bool) -> Asked:
    """Raises `Unchecked`; or an error, if the caller's key may not skip the check."""
    unchecked_if(caller.check == "never", "a key that is not checked")
    unchecked_if(is_exempt, "a model that is not checked")
    try:
        unchecked_if(not is_wanted, "switched off")
        return asked_in(dialect)
    except Unchecked as cause:
        if caller.check == "always" and str(cause) not in (FORCED_CALL, NO_TOKENS):
            message = f"this key's answers are always checked, and this one cannot be: {cause}"
            raise ApiError(403, message, "check_required") from None
        raise
