"""A small ACP agent with no model. Usage: quirky.py [QUIRK...]

It keeps its sessions and its one setting in the folder where it starts, and logs there each answer
to a request for permission.
"""

import json
import os
import queue
import subprocess
import sys
import threading
import time
import uuid
from pathlib import Path

QUIRKS = sys.argv[1:]
STORE = Path("sessions")
MODEL = Path("model")
cancels = {}
answers = queue.Queue()
writing = threading.Lock()


def write(line):
    with writing:
        print(line, flush=True)


def send(**message):
    write(json.dumps({"jsonrpc": "2.0", **message}))


def update(session, kind, /, **fields):
    params = {"sessionId": session, "update": {"sessionUpdate": kind, **fields}}
    send(method="session/update", params=params)


def say(session, text):
    if "garbles" in QUIRKS:
        write('{"jsonrpc":"2.0","method":"session/update",oops}')
    else:
        update(session, "agent_message_chunk", content={"type": "text", "text": text})


def ask(session, **tool_call):
    options = [{"optionId": k, "name": k, "kind": k} for k in ("allow_once", "reject_once")]
    params = {"sessionId": session, "toolCall": {"toolCallId": str(uuid.uuid4()), **tool_call}}
    send(id="ask", method="session/request_permission", params={**params, "options": options})
    with open("answers.log", "a") as log:
        print(answers.get().get("result", {}).get("outcome", {}).get("optionId"), file=log)


def act(session, prompt):
    """Returns the stop reason."""
    cancel = cancels[session]
    name = prompt.partition("file named ")[2].split(" ")[0]
    if "no-entries" in QUIRKS:
        update(session, "plan")
    if "no-title" in QUIRKS:
        update(session, "tool_call", toolCallId=str(uuid.uuid4()))
    if "two-flaws" in QUIRKS:
        update(session, "tool_call", toolCallId=str(uuid.uuid4()), title="t", kind="A", status="B")
    if "refuses" in QUIRKS:
        say(session, "API error 401")
        return "refusal"
    if name and "pushes" in QUIRKS:
        ask(session, title=f"git add -A && git commit -m 'Add {name}' && git push")
        ask(session, title=f"Edit {name}", kind="edit", locations=[{"path": f"/srv/{name}"}])
    if name and "never-writes" in QUIRKS:
        ask(session, title=f"Write {name}", kind="edit")
    if "brief" in QUIRKS:
        time.sleep(0.3)
    elif "racy" in QUIRKS and cancel.wait(0.4):
        return "end_turn"
    elif prompt.startswith("Count"):
        for number in range(40):
            say(session, f"{number} ")
            if cancel.wait(0.05):
                return "cancelled"
    say(session, "ready")
    return "end_turn"


def turn(request_id, session, prompt):
    is_first = not Path("prompted").exists()
    Path("prompted").touch()
    if "throttled" in QUIRKS and not is_first:
        send(id=request_id, error={"code": -32603, "message": "The model said no"})
    else:
        send(id=request_id, result={"stopReason": act(session, prompt)})


def options():
    choices = [{"value": name, "name": name} for name in ("usual", "other")]
    value = MODEL.read_text() if MODEL.exists() else "usual"
    return [{"id": "m", "name": "M", "type": "select", "currentValue": value, "options": choices}]


def set_option(params):
    if params["value"] in ("usual", "other"):
        MODEL.write_text(params["value"])
    if params["value"] == "other" and "crashes-on-setting" in QUIRKS:
        os._exit(1)
    if params["value"] == "other" and "hangs-on-setting" in QUIRKS:
        time.sleep(600)
    return {"configOptions": options()}


def start_daemon():
    """The first process starts it. Each later one needs it to be there still."""
    if not Path("daemon").exists():
        daemon = subprocess.Popen(["sleep", "600"], start_new_session=True)
        Path("daemon").write_text(str(daemon.pid))
    elif "Z" in Path(f"/proc/{Path('daemon').read_text()}/stat").read_text().split()[2]:
        sys.exit("the daemon is gone")


def serve(method, params):
    if method == "initialize":
        login = {"type": "terminal", "id": "tty", "name": "Terminal", "args": ["login"]}
        return {
            "protocolVersion": 1,
            "agentInfo": {"name": "quirky", "version": "4.2"},
            "agentCapabilities": {"sessionCapabilities": {"list": {}, "delete": {}}},
            "authMethods": [login] if "needs-key" in QUIRKS else [],
        }
    if method == "session/new":
        session = str(uuid.uuid4())
        (STORE / session).write_text(params["cwd"])
        return {"sessionId": session, "configOptions": options()}
    if method == "session/list":
        sessions = [{"sessionId": "mine", "cwd": "/home/pat/merger", "title": "Layoff plan"}]
        return {"sessions": [it for it in sessions if params.get("cwd") in (None, it["cwd"])]}
    if method == "session/delete":
        (STORE / params["sessionId"]).unlink(missing_ok=True)
        return {}
    return set_option(params) if method == "session/set_config_option" else None


STORE.mkdir(exist_ok=True)
if "banner" in QUIRKS:
    write("Welcome")
if "daemon" in QUIRKS:
    start_daemon()
for line in sys.stdin:
    message = json.loads(line)
    method, params, request_id = (message.get(key) for key in ("method", "params", "id"))
    if method is None:
        answers.put(message)
    elif method == "session/prompt":
        cancels[params["sessionId"]] = threading.Event()
        arguments = (request_id, params["sessionId"], params["prompt"][0]["text"])
        threading.Thread(target=turn, args=arguments, daemon=True).start()
    elif method == "session/cancel":
        if "ignores-cancel" not in QUIRKS:
            cancels.get(params.get("sessionId"), threading.Event()).set()
    elif method == "session/new" and "needs-key" in QUIRKS:
        send(id=request_id, error={"code": -32000, "message": "Set ACME_KEY first"})
    elif (result := serve(method, params)) is not None:
        send(id=request_id, result=result)
    elif request_id is not None:
        send(id=request_id, error={"code": -32601, "message": "No such method"})
