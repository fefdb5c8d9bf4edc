"""The content of a message in Anthropic's protocol: its events as they go out, and their sum."""

import json
from contextlib import suppress

from quco.wire.http import Json
from quco.wire.text_blocks import TextBlock

START, DELTA, STOP = "content_block_start", "content_block_delta", "content_block_stop"

_APPENDED = {"text_delta": "text", "thinking_delta": "thinking"}
_CALLS = "tool_use", "server_tool_use", "mcp_tool_use"


class Content:
    def __init__(self) -> None:
        self.blocks: list[Json] = []
        self.of_message: Json = {}  # what the blocks change of a whole message
        self._arguments = ""  # of the latest block
        self._is_open = False
        self._text: TextBlock | None = None  # that is open
        self._given = 0  # of its other deltas

    def passed(self, event: Json) -> list[Json]:
        """An event of any block but one of text."""
        if event["type"] == START:
            return self._opened(event)
        if self._text or not self._is_open:  # its start was in a draft that was given up
            return []
        return [self._added(event)] if event["type"] == DELTA else self.closed(event)

    def said(self, block: TextBlock, text: str) -> list[Json]:
        events = []
        if not (self._text and block.goes_on_in(self._text)):
            events += self._opened(block.start)
            self._text, self._given = block, 0
        words = {"type": DELTA, "delta": {"type": "text_delta", "text": text}}
        return [*events, *self._beside_the_text(), self._added(words)]

    def closed(self, stop: Json | None = None) -> list[Json]:
        if not self._is_open:
            return []
        stop = stop or (self._text.stop if self._text else {})
        events = [*self._beside_the_text(), self._placed(stop | {"type": STOP})]
        if stop.get("incomplete"):  # the next block takes its index
            self.of_message["incomplete_content"] = _cut_short(self.blocks.pop(), self._arguments)
        else:
            with suppress(RecursionError, ValueError):  # there are none, or the limit has cut them
                self.blocks[-1]["input"] = json.loads(self._arguments)
        self._is_open, self._text, self._arguments = False, None, ""
        return events

    def _opened(self, start: Json) -> list[Json]:
        closed, block = self.closed(), start["content_block"]
        self.blocks.append(dict(block))
        self._is_open = True
        if "incomplete_content" in self.of_message:
            self.of_message["incomplete_content"] = []
        if block["type"] == "fallback":
            self.of_message["model"] = block["to"]["model"]
        return [*closed, self._placed(start)]

    def _beside_the_text(self) -> list[Json]:
        new = self._text.deltas[self._given :] if self._text else []
        self._given += len(new)
        return list(map(self._added, new))

    def _added(self, event: Json) -> Json:
        block, delta = self.blocks[-1], event["delta"]
        if name := _APPENDED.get(delta["type"]):
            block[name] = (block.get(name) or "") + delta[name]
        elif delta["type"] == "input_json_delta":
            self._arguments += delta["partial_json"]
        elif delta["type"] == "citations_delta":
            block["citations"] = [*(block.get("citations") or ()), delta["citation"]]
        else:  # as a signature or a compaction, which come whole
            block |= {name: value for name, value in delta.items() if name != "type"}
        return self._placed(event)

    def _placed(self, event: Json) -> Json:
        return event | {"index": len(self.blocks) - 1}


def _cut_short(block: Json, arguments: str) -> list[Json]:
    """As a whole message shows a block that it leaves out."""
    if block["type"] not in ("text", "thinking", *_CALLS):
        return []
    shown = {k: v for k, v in block.items() if k not in ("id", "input", "signature")}
    if block["type"] in _CALLS:
        shown |= {"tool_use_id": block["id"], "partial_json": arguments}
    return [shown | {"type": f"incomplete_{block['type']}"}]
