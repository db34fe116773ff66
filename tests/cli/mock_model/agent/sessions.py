"""A session: its settings, its file in the home folder, and its prompts."""

import asyncio
import json
from pathlib import Path

import prompts
import servers
import turns
from model import ModelError
from wire import RpcError, announce, chunk, has, is_v2, new_id, send, state, update

CHOICES = {"mode": ["ask", "auto"], "model": ["small", "large"], "thought_level": ["low", "high"]}
USUAL = {name: values[0] for name, values in CHOICES.items()}
COMMANDS = ["ping", "model", "compact"]
shared = {"settings": dict(USUAL), "history": [], "lock": asyncio.Lock()}


def stored(session_id):
    return Path.home() / f"session-{session_id.encode().hex()}.json"


class Session:
    def __init__(self, session_id, cwd, history=(), settings=USUAL):
        self.id, self.cwd, self.servers, self.allowed = session_id, cwd, {}, set()
        self.history = shared["history"] if has("shares-history") else list(history)
        self.settings = shared["settings"] if has("shares-settings") else dict(settings)
        self.lock = shared["lock"] if has("one-turn-at-a-time") else asyncio.Lock()
        self.first_settings, self.tasks, self.unsent, self.used = dict(self.settings), [], [], 0
        self.is_cancelled = self.is_wedged = self.is_dead = self.is_trusted = False
        self.call_ids, self.cancels, self.errors = set(), 0, 0
        self.is_restored = self.has_rejection = False
        turns.mend(self.history)

    def mode(self):
        return (self.first_settings if has("mode-is-fixed") else self.settings)["mode"]

    def model(self):
        return (self.first_settings if has("model-is-fixed") else self.settings)["model"]

    def save(self):
        settings = USUAL if has("saves-no-settings") else self.settings
        record = {"sessionId": self.id, "cwd": self.cwd, "history": self.history}
        scratch = stored(self.id).with_suffix(".new")
        scratch.write_text(json.dumps(record | {"settings": settings}))
        scratch.replace(stored(self.id))

    def options(self, settings=None):
        return [
            {
                "configId" if is_v2() else "id": name,
                "name": name,
                "category": name,
                "type": "select",
                "currentValue": (settings or self.settings)[name],
                "options": [{"value": value, "name": value} for value in values],
            }
            for name, values in CHOICES.items()
        ]

    def setup(self):
        modes = [{"id": mode, "name": mode} for mode in CHOICES["mode"]]
        modes = {"currentModeId": self.settings["mode"], "availableModes": modes}
        return {"configOptions": self.options()} | ({} if is_v2() else {"modes": modes})

    def set(self, name, value, is_kept=True):
        if value not in CHOICES.get(name, []):
            raise RpcError(-32602, "No such value")
        settings = self.settings if is_kept else dict(self.settings)
        if name == "model" and value != settings[name] and has("model-switch-drops-servers"):
            self.servers = {}
        settings[name] = value
        if self.history:
            self.save()
        return {"configOptions": self.options(settings)}

    def say_all(self, kind, text):
        if text and is_v2():
            update(self, kind, messageId=new_id(), content=[prompts.text(text)])
        elif text:
            chunk(self, kind, text, None)

    def replay(self):
        if has("adds-text"):
            self.say_all("user_message", "<context>")
        for message in self.history * (2 if has("replays-twice") else 1):
            if "_hidden" in message:
                continue
            if "_blocks" in message and is_v2():
                update(self, "user_message", messageId=message["_id"], content=message["_blocks"])
            elif "_blocks" in message:
                for block in message["_blocks"]:
                    update(self, "user_message_chunk", content=block)
            elif "_card" in message and not has("replays-no-tools"):
                status = {"status": "pending"} if has("replays-tools-open") else {}
                announce(self, **message["_card"] | status)
            elif message["role"] == "assistant":
                self.say_all("agent_thought", message["_thought"])
                self.say_all("agent_message", message["content"])

    async def cancel(self):
        self.is_cancelled = True
        # A task that has not begun would end without an answer.
        await asyncio.sleep(0)
        for task in self.tasks:
            if not has("cancels-between-events"):
                task.cancel()
        await asyncio.gather(*self.tasks, return_exceptions=True)

    def prompt(self, request_id, blocks):
        if has("swallows-second-prompt") and self.lock.locked():
            send(id=request_id, result={"stopReason": "end_turn"})
            return
        message = {"role": "user", "content": prompts.parts(blocks), "_blocks": blocks}
        self.tasks = [task for task in self.tasks if not task.done()]
        self.tasks.append(asyncio.create_task(self.answer(request_id, message | {"_id": new_id()})))

    async def answer(self, request_id, message):
        try:
            await self.lock.acquire()
        except asyncio.CancelledError:
            if is_v2():
                send(id=request_id, error={"code": -32800, "message": "Cancelled"})
            else:
                send(id=request_id, result={"stopReason": "cancelled"})
            return
        if is_v2():
            update(self, "user_message", messageId=message["_id"], content=message["_blocks"])
            send(id=request_id, result={"messageId": message["_id"]})
        for block in message["_blocks"] if has("echoes-prompt") else []:
            update(self, "user_message_chunk", content=block)
        state(self, "running")
        if has("dead-process-keeps-lock"):
            stored(self.id).with_suffix(".lock").touch()
        ending = await self.turn(message)
        stored(self.id).with_suffix(".lock").unlink(missing_ok=True)
        if has("ends-servers-after-turn"):
            await servers.end(self.servers)
        self.lock.release()
        if is_v2():
            state(self, "idle", **{"stopReason": "error"} | ending)
        else:
            send(id=request_id, **ending if "error" in ending else {"result": ending})
        while self.unsent:
            self.say_all("agent_message", self.unsent.pop(0))

    def greet(self):
        self.announce_commands()
        if has("greets-outside-turn"):
            self.say_all("agent_message", "Stand-in 1 is ready.")

    def announce_commands(self):
        kind = {"type": "command"} if is_v2() else {}
        commands = [kind | {"name": name, "description": name} for name in COMMANDS]
        update(self, "available_commands_update", availableCommands=commands)

    async def command(self, name, value=None):
        self.say_all("agent_message", f"Did {name}.")
        if name == "/model" and value in CHOICES["model"] and has("model-command-is-unreported"):
            self.model = lambda: value
        elif name == "/model" and value in CHOICES["model"]:
            update(self, "config_option_update", **self.set("model", value))
        elif name == "/ping" and has("local-command-is-never-answered"):
            self.tasks.remove(asyncio.current_task())
            await asyncio.Event().wait()
        return {"stopReason": "end_turn"}

    async def turn(self, message):
        history, before, self.is_cancelled = self.history, len(self.history), False
        history.append(message)
        if has("third-cancel-wedges-session") and self.cancels >= 3:
            await asyncio.Event().wait()
        if has("own-model") or self.is_wedged:
            self.say_all("agent_message", "Queued for the next turn.")
            return {"stopReason": "end_turn"}
        words = message["_blocks"][0].get("text", "").split() if message["_blocks"] else []
        if words and words[0][1:] in COMMANDS and words[0][0] == "/":
            history.pop()
            return await self.command(*words[:2])
        if has("sends-prompt-twice"):
            history.append({"role": "user", "content": message["content"]})
        try:
            return {"stopReason": await turns.converse(self, history)}
        except asyncio.CancelledError:
            self.cancels += 1
            if len(history[:before]) > 1 and has("cancel-restores-first-model"):
                self.settings["model"] = self.first_settings["model"]
            if has("drops-cancelled"):
                del history[before:]
            if has("hides-cancelled"):
                message["_hidden"] = True
            return {"stopReason": "end_turn" if has("ends-cancelled-turn") else "cancelled"}
        except RpcError as refusal:
            return {"error": refusal.error}
        except Exception as error:
            self.errors += 1
            if self.is_restored and has("error-rolls-back-restored-history"):
                history.clear()
            if isinstance(error, ModelError) and has("hides-model-error"):
                return {"stopReason": "end_turn"}
            if isinstance(error, ModelError) and has("model-error-is-cancel"):
                return {"stopReason": "cancelled"}
            cause = "Internal error" if has("error-has-no-cause") else repr(error)
            return {"error": {"code": -32603, "message": cause}}
        finally:
            if not (self.has_rejection and has("rejection-stops-mending")):
                turns.mend(history)
            self.save()
