"""One request, with its way to the upstream."""

from dataclasses import dataclass, field

from quco.proxy.access import Caller
from quco.wire.dialect import Dialect
from quco.wire.http import Call, Json, Send


@dataclass
class Exchange:
    call: Call
    send: Send
    caller: Caller = field(default_factory=Caller)
    deployment: str | None = None  # Azure's name for a model
    notes: Json = field(default_factory=dict)  # for logs and metrics, so never a user's text
    dialect: Dialect | None = None
