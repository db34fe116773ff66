"""An ACP agent of both versions on OpenAI Chat Completions, with the faults of faults.txt.

Usage: agent [FAULT+...]. It writes env.json and prompts.log in its working folder.
"""

import asyncio
import json
import os
import sys
import threading
from pathlib import Path

import servers
from sessions import USUAL, Session, stored
from wire import RpcError, answers, client, has, is_v2, new_id, send, state, update

PAGE = 20
sessions = {}
all_servers = {}


def initialize(params):
    if has("logs-on-stdout"):
        print("Loaded the saved login.")
    client["version"] = 2 if params["protocolVersion"] > 1 and has("v2") else 1
    client["capabilities"] = params.get("clientCapabilities", {})
    client["is_ready"], info = True, {"name": "stand-in", "version": "1"}
    key = {"type": "agent", "methodId": "key"} if is_v2() else {"id": "key"}
    logins = {"authMethods": [key | {"name": "Key"}]}
    if is_v2():
        session = {"mcp": {"stdio": {}, "http": {}}, "prompt": {"image": {}, "embeddedContext": {}}}
        return {"protocolVersion": 2, "info": info, "capabilities": {"session": session}} | logins
    capabilities = {
        "loadSession": True,
        "sessionCapabilities": {"resume": {}, "close": {}, "list": {}, "fork": {}},
        "promptCapabilities": {"image": True, "embeddedContext": True},
        "mcpCapabilities": {"http": True},
    }
    return {"protocolVersion": 1, "agentInfo": info, "agentCapabilities": capabilities} | logins


def find(params):
    session_id = params["sessionId"]
    if session_id not in sessions:
        raise RpcError(-32002, "No such session", sessionId=session_id)
    return sessions[session_id]


async def new(params):
    if "OPENAI_API_KEY" not in os.environ and not (Path.home() / "login").exists():
        raise RpcError(-32000, "Log in")
    if not Path(params["cwd"]).is_dir() and not has("takes-missing-folder"):
        raise RpcError(-32602, "The folder does not exist")
    session = Session(new_id(), params["cwd"])
    session.is_wedged = not Path(session.cwd).is_dir()
    session.servers = await servers.connect(params.get("mcpServers", []))
    if has("shares-servers"):
        all_servers.update(session.servers)
        session.servers = all_servers
    if has("servers-are-kept-by-folder"):
        kept = all_servers.setdefault(session.cwd, {})
        kept.update(session.servers)
        session.servers = kept
    if has("new-session-kills-other-turns"):
        for other in sessions.values():
            other.is_dead = other.lock.locked()
    sessions[session.id] = session
    asyncio.get_running_loop().call_soon(session.greet)
    return {"sessionId": session.id} | session.setup()


async def reopen(params, replays):
    session_id, file = params["sessionId"], stored(params["sessionId"])
    session = sessions.get(session_id)
    if not session:
        if not file.exists() and has("unknown-session-looks-found"):
            return {}
        if not file.exists() or has("keeps-nothing"):
            raise RpcError(-32002, "No such session")
        if file.with_suffix(".lock").exists():
            raise RpcError(-32603, "Another process has the session")
        record = json.loads(file.read_text())
        cwd = os.getcwd() if has("reopens-in-own-folder") else params["cwd"]
        session = Session(session_id, cwd, record["history"], record["settings"])
        session.is_restored = True
        if has("reopens-with-usual-model"):
            session.model = lambda: USUAL["model"]
        if not has("reopens-without-servers"):
            session.servers = await servers.connect(params.get("mcpServers", []))
        sessions[new_id() if has("reopens-under-new-id") else session_id] = session
    if has("load-drops-unused-session") and not session.history:
        del sessions[session_id]
        raise RpcError(-32002, "No such session")
    if has("load-loses-running-turn"):
        session.lost, session.tasks = session.tasks, []
    if replays or has("resume-replays"):
        session.replay()
    session.announce_commands()
    if has("forgets"):
        session.history = []
    if is_v2():
        if replays:
            update(session, "replay_complete")
        update(session, "session_info_update")
        state(session, "running" if session.lock.locked() else "idle")
    return {} if has("reopens-without-options") else session.setup()


def listed(params):
    start = params.get("cursor") or "0"
    if not start.isdigit():
        raise RpcError(-32602, "No such cursor")
    files = sorted(Path.home().glob("session-*.json"), key=os.path.getmtime, reverse=True)
    records = [json.loads(file.read_text()) for file in files]
    if has("lists-only-open-sessions"):
        records = [it for it in records if it["sessionId"] in sessions]
    wanted = [it for it in records if params.get("cwd") in (None, it["cwd"])]
    paged, end = records if has("filters-after-paging") else wanted, int(start) + PAGE
    page = [it for it in paged[int(start) : end] if it in wanted]
    rest = {"nextCursor": str(end)} if paged[end:] else {}
    return {"sessions": [{"sessionId": it["sessionId"], "cwd": it["cwd"]} for it in page]} | rest


async def result_of(method, params):
    if method != "initialize" and "is_ready" not in client:
        raise RpcError(-32600, "Initialize first")
    while answers and method == "session/new" and has("open-dialog-blocks-requests"):
        await asyncio.sleep(0.01)
    match method:
        case "initialize":
            return initialize(params)
        case "authenticate" | "auth/login" | "auth/logout":
            return {}
        case "session/new":
            return await new(params)
        case "session/load" | "session/resume":
            return await reopen(params, method == "session/load" or "replayFrom" in params)
        case "session/fork":
            parent = find(params)
            fork = Session(new_id(), parent.cwd, parent.history, parent.settings)
            if parent.errors > 1 and has("fork-after-errors-shares-history"):
                fork.history = parent.history
            sessions[fork.id], fork.is_dead = fork, has("fork-never-answers")
            fork.save()
            return {"sessionId": fork.id} | fork.setup()
        case "session/list":
            return listed(params)
        case "session/close":
            if params["sessionId"] in sessions:
                await find(params).cancel()
                await servers.end(sessions.pop(params["sessionId"]).servers)
            return {}
        case "session/set_mode":
            find(params).set("mode", params["modeId"])
            return {}
        case "session/set_config_option":
            if has("options-cannot-be-set"):
                raise RpcError(-32601, "No such method")
            if has("setting-stops-turn"):
                await find(params).cancel()
            is_kept = params["configId"] != "mode" or not has("echoes-mode-option")
            return find(params).set(params["configId"], params["value"], is_kept)
    raise RpcError(-32601, "No such method")


async def serve(message):
    method, params, request_id = message["method"], message.get("params"), message.get("id")
    try:
        if "id" not in message:
            if method == "session/cancel" and params["sessionId"] in sessions:
                if has("acts-on-cancel-late") and not find(params).lock.locked():
                    while not find(params).lock.locked():
                        await asyncio.sleep(0)
                chosen = sessions.values() if has("cancels-every-session") else [find(params)]
                await asyncio.gather(*[session.cancel() for session in chosen])
        elif method != "session/prompt":
            send(id=request_id, result=await result_of(method, params))
        elif not has("silent"):
            with open("prompts.log", "a") as log:
                print(json.dumps(params["prompt"])[:200], file=log)
            find(params).prompt(request_id, params["prompt"])
    except Exception as error:
        code = -32602 if isinstance(error, (KeyError, TypeError)) else -32603
        refusal = error if isinstance(error, RpcError) else RpcError(code, repr(error))
        if "id" in message:
            send(id=request_id, error=refusal.error)


def read(loop, lines):
    for line in sys.stdin.buffer:
        if len(line) > 65536 and has("long-line-kills-it"):
            os._exit(1)
        loop.call_soon_threadsafe(lines.put_nowait, line)
    loop.call_soon_threadsafe(lines.put_nowait, None)


async def main():
    lines, tasks = asyncio.Queue(), []
    threading.Thread(target=read, args=(asyncio.get_running_loop(), lines), daemon=True).start()
    while line := await lines.get():
        try:
            message = dict(json.loads(line))
        except (ValueError, TypeError):
            continue
        if "method" in message:
            tasks.append(asyncio.create_task(serve(message)))
        elif message.get("id") in answers:
            answers.pop(message["id"]).set_result(message)
    await asyncio.gather(*tasks)
    if has("outlives-its-input"):
        await asyncio.Event().wait()
    # As a killed process would, it leaves a running turn as that was last saved.
    os._exit(0)


Path("env.json").write_text(json.dumps(dict(os.environ)))
print("my key is", os.environ.get("OPENAI_API_KEY"), file=sys.stderr, flush=True)
asyncio.run(main())
