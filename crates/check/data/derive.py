"""Derives real-agents.json from transcripts of `check agent --mock-model`.

    python3 crates/check/data/derive.py TRANSCRIPT... > crates/check/data/real-agents.json

It keeps the shape and order of each turn's updates and permission requests. Of an agent's text it
keeps only its name and version, and the words that the protocol's schema has.
"""

import json
import sys
from pathlib import Path

SCHEMAS = Path(__file__).parents[3] / "schemas"
FREE_FORM = {"_meta", "rawInput", "rawOutput"}
IDS = {"id", "value", "currentValue", "group"}
FIXED = {
    "uri": "file:///acp-run/sample.txt",
    "data": "b2sK",
    "blob": "b2sK",
    "mimeType": "text/plain",
    "currency": "USD",
    "updatedAt": "2026-01-01T00:00:00Z",
    "currentModeId": "check",
}
# These need a terminal, a child session or the end of the turn, which only a case can give them.
LEFT_OUT = {
    "state_update",
    "replay_complete",
    "user_message",
    "subagent_update",
    "session_message",
    "session_message_chunk",
}
MAX_ALIKE = 3
MAX_TURNS = 8
MAX_MESSAGES = 24


def parts(value):
    """A value, and all that is inside it."""
    yield value
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from parts(inner)


def vocabulary(protocol):
    """The keys and the constants of a version's schema."""
    schema = json.loads((SCHEMAS / f"acp-v{protocol}" / "schema.json").read_text())
    nodes = [part for part in parts(schema) if isinstance(part, dict)]
    keys = {key for node in nodes for key in node.get("properties", {})}
    return keys, {node["const"] for node in nodes if isinstance(node.get("const"), str)}


class Scrubber:
    """Replaces the texts of one turn. Ids that were equal stay equal."""

    def __init__(self, keys, words):
        self.keys, self.words, self.ids = keys, words, {}

    def value(self, value, key="", *, is_free=False):
        is_free = is_free or key in FREE_FORM
        if isinstance(value, dict):
            return {
                name if name in self.keys else f"dev.acp-run/{index}": self.value(
                    inner, name, is_free=is_free
                )
                for index, (name, inner) in enumerate(value.items())
                if is_free or name in self.keys
            }
        if isinstance(value, list):
            items = value if key == "options" else value[:MAX_ALIKE]
            items = [self.value(item, key, is_free=is_free) for item in items]
            return [item for item in items if is_free or not needs_entity(item)]
        if isinstance(value, str):
            return self.text(value, key, is_free=is_free)
        if isinstance(value, bool) or not value:
            return value
        return 1.5 if isinstance(value, float) else 2

    def text(self, text, key, *, is_free):
        if not text.strip():
            return text[:1]
        if not is_free and key in FIXED:
            return FIXED[key]
        if not is_free and (key in IDS or key.endswith("Id")):
            return f"id-{{{{sending}}}}-{self.ids.setdefault(text, len(self.ids))}"
        if text.startswith("/") if is_free else key in {"path", "oldPath", "cwd"}:
            return "{{folder}}" if key == "cwd" else "{{folder}}/sample.txt"
        if text in self.words and key not in {"text", "title", "name", "description"}:
            return text
        if key == "name":
            return f"name-{self.ids.setdefault(text, len(self.ids))}"
        return "A sample\nof two lines" if "\n" in text.strip() else "A sample"


def needs_entity(item):
    return isinstance(item, dict) and item.get("type") in {"terminal", "session"}


def frames(path):
    """Each message of a transcript, with its connection and sender."""
    for line in Path(path).read_bytes().splitlines():
        event = json.loads(line)
        if event.get("event") == "frame" and isinstance(event["text"], str):
            try:
                message = json.loads(event["text"])
            except ValueError:
                continue
            if isinstance(message, dict):
                yield event["conn"], event["from"], message


def read(path):
    """The agent's name, its version of the protocol, and what it sent in each turn."""
    name, protocol, turns, current = None, None, [], {}
    for conn, sender, message in frames(path):
        params, result = message.get("params"), message.get("result")
        params = params if isinstance(params, dict) else {}
        session = (conn, str(params.get("sessionId")))
        method = message.get("method")
        if sender == "client":
            if method in {"session/prompt", "session/load", "session/resume"}:
                current.pop(session, None)
        elif isinstance(result, dict) and "protocolVersion" in result and not name:
            info = result.get("agentInfo") or result.get("info") or {}
            name = info.get("name", Path(path).stem).rpartition("/")[2]
            name = f"{name} {info.get('version', '')}".strip()
            protocol = result["protocolVersion"]
        elif isinstance(result, dict) and result.get("configOptions"):
            update = {"sessionUpdate": "config_option_update"}
            turns.append([{"update": update | {"configOptions": result["configOptions"]}}])
        elif method in {"session/update", "session/request_permission"}:
            if params.get("update", {}).get("sessionUpdate") in LEFT_OUT:
                continue
            if session not in current:
                current[session] = []
                turns.append(current[session])
            current[session].append({k: v for k, v in params.items() if k != "sessionId"})
    return name, protocol, turns


def shortened(turn):
    """A turn in which no message comes more than a few times in a row. A long one is left out."""
    before = (turn[max(at - MAX_ALIKE, 0) : at] for at in range(len(turn)))
    kept = [it for it, last in zip(turn, before, strict=True) if last.count(it) < MAX_ALIKE]
    return kept if len(kept) <= MAX_MESSAGES else []


def distinct(turns):
    """The fewest turns that have every shape, and every order of two shapes."""

    def pairs(turn):
        shapes = [json.dumps(message) for message in turn]
        return set(zip(["", *shapes], shapes, strict=False))

    chosen, covered = [], set()
    while turns and len(chosen) < MAX_TURNS:
        best = max(turns, key=lambda turn: len(pairs(turn) - covered))
        if pairs(best) <= covered:
            break
        chosen.append(best)
        covered |= pairs(best)
    return chosen


def main(paths):
    agents = {}
    for name, protocol, turns in map(read, paths):
        if not name:
            continue
        keys, words = vocabulary(protocol)
        scrubbed = (list(map(Scrubber(keys, words).value, turn)) for turn in turns)
        agents.setdefault((name, protocol), []).extend(map(shortened, scrubbed))
    entries = []
    for (name, protocol), turns in sorted(agents.items()):
        lines = ",\n".join(json.dumps(turn, separators=(",", ":")) for turn in distinct(turns))
        entries.append(
            f'{{"agent":{json.dumps(name)},"protocol":{protocol},"turns":[\n{lines}\n]}}'
        )
    print("[\n" + ",\n".join(entries) + "\n]")


if __name__ == "__main__":
    main(sys.argv[1:])
