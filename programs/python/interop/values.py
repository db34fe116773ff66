"""Converts between the SDK's models and plain values, and compares and prints the latter."""

import json
from typing import Any

from acp.schema import AgentMessageChunk, TextContentBlock
from pydantic import BaseModel


def text_block(text: str) -> TextContentBlock:
    return TextContentBlock(type="text", text=text)


def message_chunk(text: str) -> AgentMessageChunk:
    return AgentMessageChunk(session_update="agent_message_chunk", content=text_block(text))


def plain(model: BaseModel) -> Any:
    return model.model_dump(mode="json", by_alias=True, exclude_none=True, exclude_unset=True)


def compact(value: object) -> str:
    return json.dumps(value, separators=(",", ":"))


def member(value: Any, path: str) -> Any:
    """The value at a dotted path, or None."""
    for key in path.split("."):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def offers(capabilities: Any, path: str) -> bool:
    """Whether a capability is on. Some are booleans, others objects that may be empty."""
    return member(capabilities, path) not in (None, False)


def includes(got: Any, want: Any) -> bool:
    """Whether `got` equals `want`, apart from extra members in its objects."""
    if isinstance(want, dict):
        return isinstance(got, dict) and all(includes(got.get(k), v) for k, v in want.items())
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want) and all(map(includes, got, want))
    return bool(got == want)
