"""An agent that serves each message on a thread of its own, with one trait.

Usage: unusual.py TRAIT [http]. Each trait is named where it takes effect.
"""

import collections
import itertools
import json
import os
import queue
import sys
import threading
import time
import uuid
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

TRAIT = sys.argv[1]
histories, cancelled, connections = {}, collections.defaultdict(threading.Event), {}
prompts, writing = itertools.count(), threading.Lock()


def turn(params, say):
    stopped, text = cancelled[params["sessionId"]], params["prompt"][0]["text"]
    if any(not os.path.exists(block["uri"][7:]) for block in params["prompt"][1:]):
        raise LookupError("No such file")
    is_long = "Count" in text or TRAIT == "rambles"
    pieces = {"saves-slowly": 1, "holds-post": 60}.get(TRAIT, 1200) if is_long else 1
    for _ in range(pieces):
        if stopped.wait(0.05):
            stopped.clear()
            return {"stopReason": "end_turn" if TRAIT == "says-end-turn" else "cancelled"}
        say("agent", "one ")
    histories[params["sessionId"]].append(text)
    if TRAIT == "saves-slowly" and "Count" in text:
        stopped.wait()
        time.sleep(0.02)
    stopped.clear()
    return {"stopReason": "end_turn"}


def result(method, params, say):
    if method == "initialize":
        closes = {} if TRAIT == "one-session" else {"close": {}}
        offers = {"loadSession": True, "sessionCapabilities": closes}
        info = {"name": "unusual", "version": "1"}
        logins = [{"id": "key", "name": "Key"}] if TRAIT == "says-ok-to-login" else []
        return {
            "protocolVersion": 1,
            "agentInfo": info,
            "agentCapabilities": offers,
            "authMethods": logins,
        }
    if method == "session/new":
        if len(histories) == {"one-session": 1, "two-sessions": 2}.get(TRAIT):
            raise LookupError("Too many sessions")
        histories[session := str(uuid.uuid4())] = []
        return {"sessionId": session}
    if method == "session/prompt":
        return turn(params, say)
    if method == "session/load":
        history = histories[params["sessionId"]]
        for text in reversed(history) if TRAIT == "replays-backwards" else history:
            say("user", text)
            if TRAIT != "drops-first-answer" or text != history[0]:
                say("agent", "one ")
    elif method in ("session/cancel", "session/close"):
        cancelled[params["sessionId"]].set()
    return {}


def serve(call, send):
    params = call["params"]

    def say(side, text):
        content = {"type": "text", "text": text}
        update = {"sessionUpdate": f"{side}_message_chunk", "content": content}
        about = {"sessionId": params["sessionId"], "update": update}
        send({"jsonrpc": "2.0", "method": "session/update", "params": about})

    try:
        answer = {"result": result(call["method"], params, say)}
    except LookupError as error:
        answer = {"error": {"code": -32603, "message": str(error)}}
    if "id" in call:
        send({"jsonrpc": "2.0", "id": call["id"], **answer})


def begin(call, send):
    if call.get("method") == "_acp-run/ping":
        # On a thread of its own, the answer could fall behind later ones.
        serve(call, send)
        return
    threading.Thread(target=serve, args=(call, send), daemon=True).start()


def write_line(message):
    with writing:
        print(json.dumps(message), flush=True)


class Handler(BaseHTTPRequestHandler):
    def reply(self, status, headers=(), body=""):
        self.send_response(status)
        for header in headers:
            self.send_header(*header)
        self.end_headers()
        self.wfile.write(body.encode())

    def stream(self, session):
        return connections[self.headers["Acp-Connection-Id"]][session]

    def do_POST(self):
        call = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        is_prompt = call["method"] == "session/prompt"
        if self.path != "/acp":
            self.reply(200 if self.path == "/" else 404, body="<html>")
        elif call["method"] == "initialize" and connections and TRAIT == "one-connection":
            self.reply(503)
        elif call["method"] == "initialize":
            connections[name := str(uuid.uuid4())] = collections.defaultdict(queue.Queue)
            headers = [
                ("Acp-Connection-Id", name),
                ("Content-Type", "application/json"),
            ]
            serve(call, lambda answer: self.reply(200, headers, json.dumps(answer)))
        elif TRAIT == "says-ok-to-login" and call["method"] == "authenticate":
            self.reply(200, body="OK")
            threading.Timer(0.05, serve, [call, self.stream(None).put]).start()
        elif TRAIT == "limits-rate" and is_prompt and next(prompts) > 0:
            self.reply(429)
        elif TRAIT == "holds-post" and is_prompt:
            events, results = self.stream(self.headers["Acp-Session-Id"]), []
            serve(call, lambda it: results.append(it) if "id" in it else events.put(it))
            self.reply(202)
            threading.Timer(0.05, events.put, results).start()
        else:
            begin(call, self.stream(self.headers["Acp-Session-Id"]).put)
            self.reply(202)

    def do_GET(self):
        if self.headers["Upgrade"]:
            self.reply(404)
            return
        # Such as refuses-session-stream-429. It takes its time, so a second GET is still open
        # when the first refusal ends the connection.
        whose = "session" if self.headers["Acp-Session-Id"] else "connection"
        if TRAIT.startswith(f"refuses-{whose}-stream"):
            time.sleep(0.2)
            self.reply(int(TRAIT[-3:]))
            return
        if TRAIT == "one-stream" and len(connections) > 1:
            self.reply(429)
            return
        events = self.stream(self.headers["Acp-Session-Id"])
        held = [events.get()] if TRAIT == "holds-stream-head" else []
        self.reply(200, [("Content-Type", "text/event-stream")])
        for event in itertools.chain(held, iter(events.get, None)):
            self.wfile.write(f"data: {json.dumps(event)}\n\n".encode())

    def do_DELETE(self):
        self.reply(202)


if sys.argv[2:]:
    ThreadingHTTPServer.request_queue_size = 64
    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    print("READY", server.server_port, flush=True)
    server.serve_forever()
for line in sys.stdin:
    begin(json.loads(line), write_line)
