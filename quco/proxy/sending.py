"""Sends the gateway's steps over ASGI, with heartbeats, until the client goes away."""

import asyncio
import time
from contextlib import aclosing

from starlette.responses import Response
from starlette.types import Receive, Scope, Send

from quco.concurrency import in_thread
from quco.proxy.answering import Head
from quco.proxy.gateway import Exchange, Gateway


class GatewayResponse(Response):
    def __init__(self, gateway: Gateway, exchange: Exchange) -> None:
        self._gateway, self._exchange = gateway, exchange
        self._heartbeat, self._last_sent = b"", 0.0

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

    async def _pump(self, send: Send) -> None:
        steps = in_thread(self._gateway.steps(self._exchange), self._exchange.cancellation)
        async with aclosing(steps):
            async for step in steps:
                self._last_sent = time.monotonic()
                if isinstance(step, Head):
                    headers = [(k.encode(), v.encode("latin-1")) for k, v in step.headers.items()]
                    await send(
                        {"type": "http.response.start", "status": step.status, "headers": headers}
                    )
                    self._heartbeat = step.heartbeat
                else:
                    await send({"type": "http.response.body", "body": step, "more_body": True})
        self._heartbeat = b""
        await send({"type": "http.response.body"})

    async def _beat(self, send: Send) -> None:
        pause = self._gateway.settings.heartbeat
        while True:
            await asyncio.sleep(pause / 2)
            if self._heartbeat and time.monotonic() - self._last_sent > pause / 2:
                self._last_sent = time.monotonic()
                await send(
                    {"type": "http.response.body", "body": self._heartbeat, "more_body": True}
                )


async def _disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass
