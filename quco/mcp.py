"""QuCo's check and search as tools of the Model Context Protocol."""

import logging
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from importlib.metadata import version
from typing import Annotated

import uvicorn
from mcp.server import MCPServer
from mcp.server.mcpserver import Context
from mcp.server.mcpserver.exceptions import ToolError
from mcp.server.transport_security import TransportSecuritySettings
from mcp.types import ToolAnnotations
from pydantic import BaseModel, Field
from starlette.applications import Starlette

from kb_adapter.base.errors import QuCoError
from kb_adapter.base.words import encodable
from quco.base.concurrency import on_pool
from quco.engine.assembly import build_engine
from quco.engine.engine import Engine, areport_of
from quco.evidence.documents import documents_of
from quco.generate.models import open_model
from quco.proxy.access import Access
from quco.proxy.admission import Admission
from quco.proxy.bodies import MAX_CHECKED_CHARS
from quco.proxy.metrics import Metrics
from quco.proxy.serving import announced, available
from quco.results import Report
from quco.settings import Settings
from quco.tracing.timeline import Timeline
from quco.verify.conversation import Conversation

log = logging.getLogger(__name__)

_INSTRUCTIONS = (
    "Use search to find what the knowledge base says. Before you give an answer, pass it to check, "
    "and correct or leave out each sentence that is unsupported."
)
_READS = ToolAnnotations(read_only_hint=True, open_world_hint=False)
_MAX_PASSAGES = 50


class Document(BaseModel):
    text: str
    title: str | None = None
    url: str | None = None


class Found(BaseModel):
    title: str
    section: str
    source: str
    text: str
    score: float


class Passages(BaseModel):
    passages: list[Found]


def server_for(settings: Settings, access: Access | None = None) -> MCPServer:
    whole = build_engine(settings, partial(open_model, None, settings), is_served=True)

    def engine_for(context: Context) -> tuple[Engine, Timeline]:
        if not (access and (request := context.request_context.request)):
            return whole, whole.records.timeline("mcp")
        caller = access.caller_of(request.headers)
        return whole.within(caller.reach), whole.records.timeline(
            "mcp", caller.key, request.headers
        )

    server = MCPServer("quco", instructions=_INSTRUCTIONS, version=version("quco-rag"))

    @server.tool(annotations=_READS)
    async def check(
        context: Context,
        text: Annotated[
            str, Field(description="the answer to check", max_length=MAX_CHECKED_CHARS)
        ],
        question: Annotated[str | None, Field(description="what the text answers")] = None,
        documents: Annotated[
            list[str | Document] | None, Field(description="further evidence")
        ] = None,
    ) -> Report:
        """Judges each sentence by the knowledge base and the documents. Its status is supported
        (a source says it), unsupported (evidence is missing, or speaks against it), unknown, or
        unchecked (it states no fact).
        """
        given = [one if isinstance(one, str) else one.model_dump() for one in documents or ()]
        with _as_tool_errors(whole):
            (engine, timeline), said = engine_for(context), Conversation.of(question)
            engine.require_evidence(documents, said)
            checking = engine.checking(
                encodable(text), said, documents_of(given), settings, timeline
            )
            return await areport_of(checking, settings)

    @server.tool(annotations=_READS)
    async def search(
        context: Context,
        query: str,
        k: Annotated[int, Field(description="passages", ge=1, le=_MAX_PASSAGES)] = 5,
    ) -> Passages:
        """Finds the passages of the knowledge base that fit a query best."""
        with _as_tool_errors(whole):
            searching = partial(engine_for(context)[0].search, encodable(query), k, settings)
            found = await on_pool(searching, settings.check_threads)
        return Passages(passages=[Found.model_validate(one, from_attributes=True) for one in found])

    return server


def app_for(settings: Settings) -> Starlette:
    """Like the proxy, it asks for a key and refuses pages of other sites."""
    access = Access(settings)
    app = server_for(settings, access).streamable_http_app(
        stateless_http=True,
        max_request_body_size=int(settings.max_body_mb * 1e6),
        transport_security=TransportSecuritySettings(enable_dns_rebinding_protection=False),
    )
    app.add_middleware(Admission, access, Metrics(), settings.max_requests)
    return app


def serve_http(settings: Settings, host: str, port: int) -> None:
    port, app = available(host, port), app_for(settings)
    log.info("the endpoint is %s/mcp", announced(settings, host, port))
    # Uvicorn raises the signal again after its shutdown, and the log is written at a clean exit.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    uvicorn.run(app, host=host, port=port, ws="none", log_config=None, access_log=False)


@contextmanager
def _as_tool_errors(engine: Engine) -> Iterator[None]:
    try:
        yield
    except QuCoError as error:
        raise ToolError(engine.without_paths(str(error))) from None
