"""A one-prompt client on stdio. Its arguments are the agent, and then its habits."""

import json
import os
import subprocess
import sys
import threading

agent = subprocess.Popen([sys.argv[1]], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
habits = sys.argv[2:]
hidden = False


def send(**message):
    agent.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
    agent.stdin.flush()


def show(update):
    global hidden
    if "deaf" in habits:
        print("TypeError: cannot draw", file=sys.stderr, flush=True)
    elif "hides-text-after-null-cost" in habits and update.get("cost", 0) is None:
        hidden = True
    elif update["sessionUpdate"] == "agent_message_chunk" and "mute" not in habits and not hidden:
        content = update["content"]
        print(content.get("text", "") if isinstance(content, dict) else "", end="", flush=True)


def serve(request):
    if request["method"] == "session/request_permission" and "deaf" not in habits:
        send(id=request["id"], result={"outcome": {"outcome": "cancelled"}})
    elif request["id"] != 0:
        send(id=request["id"], error={"code": -32601, "message": "Method not found"})
    elif "ignores-id-0" not in habits:
        answer = {"id": 0, "error": {"code": -32601, "message": "Method not found"}}
        threading.Timer(7 if "slow-on-id-0" in habits else 0, send, kwargs=answer).start()


def call(method, **params):
    send(id=method, method=method, params=params)
    for line in agent.stdout:
        message = json.loads(line)
        if message.get("method") == "session/update":
            show(message["params"]["update"])
        elif "method" in message and "id" in message:
            serve(message)
        elif message.get("id") == method:
            return message["result"]
    sys.exit(1)


call("initialize", protocolVersion=1, clientInfo={"name": "habits", "version": "1"})
session = call("session/new", cwd=os.getcwd(), mcpServers=[])["sessionId"]
call("session/prompt", sessionId=session, prompt=[{"type": "text", "text": "hello"}])
