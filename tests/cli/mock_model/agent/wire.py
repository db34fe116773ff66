"""JSON-RPC on stdio, the differences between ACP's versions, and the chosen faults."""

import asyncio
import json
import sys
import uuid

FAULTS = set(sys.argv[1].split("+")) if len(sys.argv) > 1 else set()
client = {"version": 1, "capabilities": {}}
answers = {}


class RpcError(Exception):
    def __init__(self, code, message, **data):
        self.error = {"code": code, "message": message} | ({"data": data} if data else {})


def has(fault):
    return fault in FAULTS


def is_v2():
    return client["version"] == 2


def new_id():
    return str(uuid.uuid4())


def send(**message):
    print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(session, kind, /, **fields):
    params = {"sessionId": session.id, "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def chunk(session, kind, text, message):
    ids = {"messageId": message} if is_v2() else {}
    update(session, f"{kind}_chunk", content={"type": "text", "text": text}, **ids)


def state(session, name, **fields):
    if is_v2():
        update(session, "state_update", state=name, **fields)


def announce(session, **fields):
    update(session, "tool_call_update" if is_v2() else "tool_call", **fields)


async def ask(session, method, **params):
    request_id = new_id()
    answers[request_id] = asyncio.get_running_loop().create_future()
    send(id=request_id, method=method, params={"sessionId": session.id, **params})
    try:
        answer = await asyncio.shield(answers[request_id])
    except asyncio.CancelledError:
        if is_v2():
            send(method="$/cancel_request", params={"requestId": request_id})
        raise
    if "error" in answer:
        raise OSError(answer["error"]["message"])
    return answer["result"]
