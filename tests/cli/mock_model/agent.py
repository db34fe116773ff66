"""A small ACP agent on OpenAI Chat Completions, with a shell tool and stored sessions.

Usage: agent.py [FAULT][+terminal]. It writes env.json and prompts.log in its working folder.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import urllib.request
import uuid
from pathlib import Path

FAULT = sys.argv[1] if len(sys.argv) > 1 else ""
SHELL = {"type": "object", "properties": {"cmd": {"type": "string"}}, "required": ["cmd"]}
CANCEL = object()
TERMINAL = FAULT.endswith("+terminal")
FAULT = FAULT.removesuffix("+terminal")
offered = {}
sessions = {}
answers = {}
writing = threading.Lock()


def send(**message):
    with writing:
        print(json.dumps({"jsonrpc": "2.0", **message}), flush=True)


def update(session, kind, **fields):
    params = {"sessionId": session["id"], "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def chunk(session, side, text):
    update(session, f"{side}_message_chunk", content={"type": "text", "text": text})


def stored(session_id):
    return Path.home() / f"{session_id}.json"


def stream(messages, events, is_cancelled):
    """Puts each delta of the model into `events`, and then None or the error."""
    name, schema = ("weather", {}) if FAULT == "no-shell" else ("run_shell", SHELL)
    tools = [{"type": "function", "function": {"name": name, "parameters": schema}}]
    body = json.dumps({"model": "any", "stream": True, "messages": messages, "tools": tools})
    url = os.environ["OPENAI_BASE_URL"] + "/chat/completions"
    try:
        with urllib.request.urlopen(url, body.encode()) as response:
            events.put(response.fp.raw._sock)
            for line in response:
                if line.startswith(b'data: {"id"') and not is_cancelled.is_set():
                    events.put(json.loads(line[6:])["choices"][0]["delta"])
        events.put(None)
    except Exception as error:
        events.put(error)


def ask_model(session):
    """Adds the model's message to the history, and returns its tool calls."""
    events, is_cancelled = queue.Queue(), session["cancelled"]
    session["events"] = events
    arguments = (list(session["history"]), events, is_cancelled)
    threading.Thread(target=stream, args=arguments, daemon=True).start()
    message, calls, socket = {"role": "assistant", "content": ""}, {}, None
    session["history"].append(message)
    while not is_cancelled.is_set() and (event := events.get()) not in (None, CANCEL):
        if isinstance(event, Exception):
            raise event
        if not isinstance(event, dict):
            socket = event
            continue
        if event.get("content"):
            message["content"] += event["content"]
            chunk(session, "agent", event["content"])
        for part in event.get("tool_calls", []):
            call = calls.setdefault(part["index"], {"id": part.get("id"), "arguments": ""})
            call["arguments"] += part["function"]["arguments"]
    if is_cancelled.is_set() and FAULT != "keeps-asking":
        threading.Thread(target=hang_up, args=(socket, events), daemon=True).start()
    if calls:
        message["tool_calls"] = [{"id": call["id"]} for call in calls.values()]
    return list(calls.values())


def hang_up(socket, events):
    while not hasattr(socket, "shutdown"):
        socket = events.get()
    if socket.fileno() >= 0:
        socket.shutdown(2)


def ask(session, method, **params):
    request_id = str(uuid.uuid4())
    answers[request_id] = queue.Queue()
    send(id=request_id, method=method, params={"sessionId": session["id"], **params})
    return answers[request_id].get().get("result", {})


def run(session, command, cwd):
    if TERMINAL and offered.get("terminal"):
        terminal = ask(session, "terminal/create", command="/bin/sh", args=["-c", command], cwd=cwd)
        if terminal:
            ask(session, "terminal/release", **terminal)
    else:
        folder = None if FAULT == "own-shell-in-wrong-cwd" else cwd
        subprocess.run(command, shell=True, cwd=folder, capture_output=True, check=True)


def use_tool(session, call):
    command = json.loads(call["arguments"])["cmd"]
    update(session, "tool_call", toolCallId=call["id"], title=command)
    options = [{"optionId": k, "name": k, "kind": k} for k in ("allow_once", "reject_once")]
    params = {"toolCall": {"toolCallId": call["id"]}, "options": options}
    outcome = ask(session, "session/request_permission", **params).get("outcome", {})
    if outcome.get("optionId") == "allow_once" or FAULT == "ignores-rejection":
        cwd = None if FAULT == "wrong-cwd" else session["cwd"]
        run(session, command, cwd)
        update(session, "tool_call_update", toolCallId=call["id"], status="completed")
    session["history"].append({"role": "tool", "tool_call_id": call["id"], "content": "done"})


def turn(request_id, session, text):
    history, is_cancelled = session["history"], session["cancelled"]
    before = len(history)
    history.append({"role": "user", "content": text})
    with open("prompts.log", "a") as log:
        print(text, file=log)
    try:
        if FAULT == "own-model":
            chunk(session, "agent", "pong")
        while FAULT != "own-model" and not is_cancelled.is_set() and (calls := ask_model(session)):
            for call in calls:
                use_tool(session, call)
    except Exception as error:
        send(id=request_id, error={"code": -32603, "message": str(error)})
        return
    if is_cancelled.is_set() and FAULT == "drops-cancelled":
        del history[before:]
    if is_cancelled.is_set() and FAULT == "hides-cancelled":
        history[before]["hidden"] = True
    stored(session["id"]).write_text(json.dumps(history))
    says_cancelled = is_cancelled.is_set() and FAULT != "ends-cancelled-turn"
    send(id=request_id, result={"stopReason": "cancelled" if says_cancelled else "end_turn"})


def open_session(session_id, params, history):
    session = {"id": session_id, "cwd": params["cwd"], "history": history, "events": queue.Queue()}
    sessions[session_id] = session | {"cancelled": threading.Event()}
    return sessions[session_id]


def load(params):
    history = json.loads(stored(params["sessionId"]).read_text())
    session = open_session(params["sessionId"], params, [] if FAULT == "forgets" else history)
    if FAULT == "adds-text":
        chunk(session, "user", "<context>")
    for message in history:
        if message["role"] != "tool" and message["content"] and "hidden" not in message:
            chunk(session, "user" if message["role"] == "user" else "agent", message["content"])


def serve(method, params, request_id):
    has_credentials = "OPENAI_API_KEY" in os.environ or (Path.home() / "login").exists()
    if method == "initialize":
        offered.update(params["clientCapabilities"])
        result = {"protocolVersion": 1, "agentCapabilities": {"loadSession": True}}
        result["agentInfo"] = {"name": "stand-in", "version": "1"}
        send(id=request_id, result=result)
    elif method == "session/new" and not has_credentials:
        send(id=request_id, error={"code": -32000, "message": "Log in"})
    elif method == "session/new":
        send(id=request_id, result={"sessionId": open_session(str(uuid.uuid4()), params, [])["id"]})
    elif method == "session/load" and FAULT == "keeps-nothing":
        send(id=request_id, error={"code": -32002, "message": "No such session"})
    elif method == "session/load":
        load(params)
        send(id=request_id, result={})
    elif method == "session/prompt":
        session = sessions[params["sessionId"]]
        session["cancelled"] = threading.Event()
        arguments = (request_id, session, params["prompt"][0]["text"])
        if FAULT != "silent":
            threading.Thread(target=turn, args=arguments, daemon=True).start()
    elif method == "session/cancel":
        sessions[params["sessionId"]]["cancelled"].set()
        if FAULT != "cancels-between-events":
            sessions[params["sessionId"]]["events"].put(CANCEL)
    elif request_id is not None:
        send(id=request_id, error={"code": -32601, "message": "No such method"})


Path("env.json").write_text(json.dumps(dict(os.environ)))
print("my key is", os.environ.get("OPENAI_API_KEY"), file=sys.stderr, flush=True)
for line in sys.stdin:
    message = json.loads(line)
    if "method" in message:
        serve(message["method"], message.get("params"), message.get("id"))
    else:
        answers[message["id"]].put(message)
