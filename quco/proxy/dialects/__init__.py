"""The three routes that generate text, each with its own requests and events."""

from quco.proxy.dialects.chat import Chat
from quco.proxy.dialects.completions import Completions
from quco.proxy.dialects.dialect import Dialect
from quco.proxy.dialects.responses import Responses

DIALECTS: dict[str, type[Dialect]] = {
    "/chat/completions": Chat,
    "/completions": Completions,
    "/responses": Responses,
}
