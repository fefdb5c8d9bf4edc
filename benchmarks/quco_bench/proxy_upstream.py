"""A model server that answers at once, so that all time and memory are the proxy's."""

import asyncio
import json
import re
import sys
from collections.abc import AsyncIterator

import uvicorn
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import JSONResponse, Response, StreamingResponse
from starlette.routing import Route


def facts_about(team: int) -> list[str]:
    name = f"Team Nord{team}"
    return [
        f"{name} is based in Town{team}.",
        f"{name} was founded in {1500 + team}.",
        f"{name} is run by Ada Moor{team}.",
        f"{name} listens on port {7000 + team}.",
        f"{name} stores its data in Vault{team}.",
    ]


async def _chat(request: Request) -> Response:
    """`errs` has it invent the second fact; `pause` is the time between two words."""
    body = await request.json()
    sentences = facts_about(int(re.findall(r"\d+", body["messages"][0]["content"])[-1]))
    if len(body["messages"]) > 1:
        sentences[0] = ""
    elif body["errs"]:
        sentences[1] = re.sub(r"\d+\.", "2024.", sentences[1])

    async def frames() -> AsyncIterator[str]:
        for word in [*re.findall(r" ?\S+", " ".join(sentences)), None]:
            choice = {
                "index": 0,
                "delta": {"content": word},
                "finish_reason": None if word else "stop",
            }
            yield f"data: {json.dumps({'choices': [choice]})}\n\n"
            await asyncio.sleep(body["pause"])
        yield "data: [DONE]\n\n"

    return StreamingResponse(frames(), media_type="text/event-stream")


async def _models(request: Request) -> Response:
    return JSONResponse({"data": [{"id": "scripted", "owned_by": "vllm"}]})


if __name__ == "__main__":
    routes = [Route("/v1/chat/completions", _chat, methods=["POST"]), Route("/v1/models", _models)]
    uvicorn.run(
        Starlette(routes=routes), port=int(sys.argv[1]), log_level="error", timeout_keep_alive=75
    )
