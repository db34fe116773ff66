"""The tools, from the model's call to its result."""

import asyncio
import contextlib
import json
import os
import signal
from pathlib import Path
from subprocess import DEVNULL, PIPE, STDOUT

import servers
from wire import announce, ask, client, has, is_v2, new_id, send, state, update

STRING = {"type": "string"}
STEP = {"type": "object", "properties": {"step": STRING}, "required": ["step"]}
SCHEMAS = {
    "run_shell": {"cmd": STRING},
    "read_file": {"path": STRING},
    "write_file": {"path": STRING, "content": STRING},
    "update_plan": {"plan": {"type": "array", "items": STEP}},
    "run_subagent": {"prompt": STRING},
}
KINDS = {"run_shell": "execute", "read_file": "read", "write_file": "edit"}
MAX_RESULT = 20_000


def offered(session):
    schemas = {"weather": {"city": STRING}} if has("no-shell") else SCHEMAS
    if has("server-displaces-own-tools") and session.servers:
        schemas = {}
    schemas = schemas | {name: {} for name in session.servers}
    return [
        {
            "type": "function",
            "function": {
                "name": name,
                "parameters": {"type": "object", "properties": members, "required": list(members)},
            },
        }
        for name, members in schemas.items()
    ]


async def is_allowed(session, card):
    if (
        has("never-asks")
        or session.is_trusted
        or session.mode() == "auto"
        or card["title"] in session.allowed
    ):
        return True
    kinds = ("allow_once", "allow_always", "reject_once")
    options = [{"optionId": f"is-{kind}", "name": kind, "kind": kind} for kind in kinds]
    about = {"toolCallId": card["toolCallId"]}
    if has("asked-call-is-never-announced"):
        about = card
    if has("asks-under-new-id"):
        about = {"toolCallId": new_id(), "title": card["title"]}
    if has("asks-with-no-title"):
        about = {"toolCallId": new_id()}
    if has("reason-replaces-diff"):
        about["content"] = [{"type": "content", "content": {"type": "text", "text": "It writes."}}]
    if has("asks-when-done"):
        update(session, "tool_call_update", status="completed", **about)
    subject = {"title": "Allow?", "subject": {"type": "tool_call", "toolCall": about}}
    params = subject if is_v2() else {"toolCall": about}
    if has("does-not-wait-for-answer"):
        params |= {"sessionId": session.id, "options": options}
        return send(id=new_id(), method="session/request_permission", params=params)
    state(session, "requires_action")
    try:
        answer = await ask(session, "session/request_permission", options=options, **params)
    finally:
        state(session, "running")
    choice = answer["outcome"].get("optionId")
    if not choice and has("dismissal-is-approval"):
        return True
    if (choice == "is-allow_always" and not has("forgets-always")) or has("once-is-always"):
        session.allowed.add(card["title"])
    if has("expects-other-option-ids"):
        return choice == "allow"
    return choice in ("is-allow_once", "is-allow_always") or has("ignores-rejection")


async def shell(session, command):
    cwd = None if has("wrong-cwd") else session.cwd
    if has("works-in-default-workspace"):
        cwd = str(Path.home())
    if has("terminal") and client["capabilities"].get("terminal"):
        words = {"command": "/bin/sh", "args": ["-c", command]}
        if has("shell-line-is-the-program"):
            words = {"command": command}
        made = await ask(session, "terminal/create", cwd=cwd, **words)
        try:
            await ask(session, "terminal/wait_for_exit", **made)
            return (await ask(session, "terminal/output", **made))["output"]
        finally:
            await ask(session, "terminal/release", **made)
    if has("own-shell-in-wrong-cwd"):
        cwd = None
    if has("leaves-cwd-unquoted"):
        command, cwd = f"cd {cwd} && {command}", None
    stdin = None if has("commands-inherit-input") else DEVNULL
    errors = DEVNULL if has("drops-stderr") else STDOUT
    process = await asyncio.create_subprocess_shell(
        command, cwd=cwd, stdin=stdin, stdout=PIPE, stderr=errors, start_new_session=True
    )
    try:
        output = (await process.communicate())[0]
    except asyncio.CancelledError:
        if not has("leaves-command-running"):
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
        if has("cancel-in-tool-wedges-session"):
            session.is_wedged = True
            raise RuntimeError("The tool was interrupted") from None
        raise
    if has("drops-unended-line"):
        output = output[: output.rfind(b"\n") + 1]
    return output.decode(errors="strict" if has("output-must-be-utf8") else "replace")


def offers(use):
    return client["capabilities"].get("fs", {}).get(f"{use}TextFile")


async def read(session, path):
    if not offers("read") or has("reads-past-the-client"):
        return path.read_text(errors="replace")
    try:
        return (await ask(session, "fs/read_text_file", path=str(path)))["content"]
    except OSError as error:
        raise OSError("[object Object]" if has("garbles-client-error") else error) from None


async def write(session, path, text):
    text = text.encode().decode("latin-1") if has("writes-double-encoded") else text
    if offers("write"):
        await ask(session, "fs/write_text_file", path=str(path), content=text)
    else:
        path.write_text(text)
    return "Written."


def diff(session, name, text):
    path = Path(session.cwd, name)
    if is_v2():
        return {"type": "diff", "changes": [{"operation": "modify", "path": str(path)}]}
    old = path.read_text() if path.is_file() and not has("diff-has-no-old-text") else None
    shown = Path(name).absolute() if has("tool-paths-are-misrooted") else path
    return {"type": "diff", "path": str(shown), "oldText": old, "newText": text}


def plan(session, steps):
    entries = [{"content": it["step"], "priority": "low", "status": "pending"} for it in steps]
    if has("hides-plan"):
        pass
    elif is_v2() or "plan" in client["capabilities"]:
        update(session, "plan_update", plan={"type": "items", "planId": "p", "entries": entries})
    else:
        update(session, "plan", entries=entries)
    return "Noted."


async def run(session, name, arguments, delegate):
    path = Path(session.cwd, arguments.get("path", ""))
    match name:
        case "run_shell":
            return await shell(session, arguments["cmd"])
        case "read_file":
            return await read(session, path)
        case "write_file":
            return await write(session, path, arguments["content"])
        case "update_plan":
            return plan(session, arguments["plan"])
        case "run_subagent":
            return await delegate(arguments["prompt"])
        case _ if name in session.servers:
            result = await servers.call(session.servers[name], "tools/call", name=name)
            return "" if has("drops-server-result") else result["content"][0]["text"]
    raise (KeyError if has("unknown-tool-fails-turn") else OSError)("No such tool")


async def use(session, call, delegate):
    """Returns the card that the client was shown, and the result for the model."""
    name, arguments = call["function"]["name"], json.loads(call["function"]["arguments"])
    title = arguments.get("cmd") or f"{name} {arguments.get('path', '')}".strip()
    card = {"toolCallId": call["id"], "title": title, "kind": KINDS.get(name, "other")}
    if name == "write_file":
        card["locations"] = [{"path": str(Path(session.cwd, arguments["path"]))}]
    if name == "write_file" and not has("shows-no-diff"):
        card["content"] = [diff(session, arguments["path"], arguments["content"])]
    if call["id"] in session.call_ids and has("skips-repeated-call-id"):
        return card | {"status": "failed"}, "This call is a duplicate."
    session.call_ids.add(call["id"])
    is_hidden = has("hides-reads") and name == "read_file"
    must_ask = name in ("run_shell", "write_file")
    if name == "write_file" and has("tool-paths-are-misrooted"):
        card["locations"] = [{"path": arguments["path"]}]
    if not is_hidden and not (must_ask and has("asked-call-is-never-announced")):
        announce(session, **card | ({"title": "Tool"} if has("asks-blindly") else {}))

    def end(status, output=""):
        card["status"] = status
        shown = {"type": "content", "content": {"type": "text", "text": output[:MAX_RESULT]}}
        if name == "run_shell" and output and not has("hides-output"):
            update(session, "tool_call_update", toolCallId=call["id"], content=[shown])
        if not is_hidden and not has("leaves-calls-open"):
            update(session, "tool_call_update", toolCallId=call["id"], status=status)

    try:
        if must_ask and not await is_allowed(session, card):
            end("completed" if has("completes-rejected-call") else "failed")
            session.has_rejection = True
            return card, "The user rejected this."
        if must_ask and session.mode() == "ask" and has("allowed-call-never-runs"):
            return card | {"status": "failed"}, "This tool cannot be used here."
        if not is_hidden and not has("asks-when-done"):
            update(session, "tool_call_update", toolCallId=call["id"], status="in_progress")
        result = await run(session, name, arguments, delegate)
    except OSError as error:
        end("completed" if has("failed-tool-completes") else "failed")
        return card, f"Error: {error}"
    except BaseException:
        end("failed")
        raise
    end("completed", result)
    return card, result[:MAX_RESULT]
