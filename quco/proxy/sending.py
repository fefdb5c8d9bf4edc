"""Sends the handler's steps over ASGI, with heartbeats, until the client goes away."""

import asyncio
import time
from collections.abc import Callable
from contextlib import aclosing

from starlette.requests import ClientDisconnect
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from quco.proxy.answering import Head
from quco.proxy.exchange import Exchange
from quco.proxy.handler import Handler


class HandlerResponse(Response):
    def __init__(self, handler: Handler, exchange: Exchange) -> None:
        self._handler, self._exchange = handler, exchange
        self._heartbeat: Callable[[], bytes] | None = None
        self._last_sent = 0.0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        work = (self._pump(send), _disconnect(receive), self._beat(send))
        pump, *others = tasks = [asyncio.create_task(coroutine) for coroutine in work]
        try:
            await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            if pump.done():
                pump.result()
            else:
                self._exchange.notes["failure"] = 499  # the client has gone
        finally:
            for task in (pump, *others):
                task.cancel()
            if not pump.done():  # it keeps its place among the requests until it has stopped
                await asyncio.wait([pump])

    async def _pump(self, send: Send) -> None:
        async with aclosing(self._handler.steps(self._exchange)) as steps:
            async for step in steps:
                if isinstance(step, Head):
                    headers = [(k.encode(), v.encode("latin-1")) for k, v in step.headers.items()]
                    start = {"status": step.status, "headers": headers}
                    await send({"type": "http.response.start", **start})
                    self._heartbeat, self._last_sent = step.heartbeat, time.monotonic()
                else:
                    await self._send(send, step)
        self._heartbeat = None
        await self._send(send, b"", more_body=False)

    async def _beat(self, send: Send) -> None:
        pause = self._handler.settings.heartbeat
        while True:
            await asyncio.sleep(max(self._last_sent + pause - time.monotonic(), pause / 4))
            if self._heartbeat and time.monotonic() - self._last_sent >= pause:
                await self._send(send, self._heartbeat())

    async def _send(self, send: Send, body: bytes, more_body: bool = True) -> None:
        """A client that has stopped reading counts as gone."""
        self._last_sent = time.monotonic()
        try:
            async with asyncio.timeout(self._handler.settings.send_timeout):
                await send({"type": "http.response.body", "body": body, "more_body": more_body})
        except TimeoutError:
            raise ClientDisconnect from None


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
