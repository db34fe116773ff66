"""One turn: asks the model and uses its tools until it has finished."""

import asyncio
import contextlib

import model
import tools
from wire import chunk, has, new_id, update

REASONS = {"length": "max_tokens", "content_filter": "refusal"}


def messages(session, history):
    """The history as the API takes it. A `_` marks what is only for the client."""
    kept = [it for it in history if it["content"] or "tool_calls" in it or it["role"] == "tool"]
    plain = [{key: it[key] for key in it if not key.startswith("_")} for it in kept]
    return [{"role": "system", "content": f"You work in {session.cwd}."}, *plain]


async def ask_model(session, history, is_shown):
    """Adds the model's message to the history, and returns why it ended."""
    offered = tools.offered(session)
    asked = model.choices(session.model(), messages(session, history), offered)
    message, calls, ending = {"role": "assistant", "content": "", "_thought": ""}, {}, None
    history.append(message)
    said, thought, last = new_id(), new_id(), None
    async with contextlib.aclosing(asked):
        async for choice in asked:
            if session.is_dead:
                await asyncio.Event().wait()
            delta, ending = choice["delta"], choice["finish_reason"] or ending
            if text := delta.get("reasoning_content"):
                message["_thought"] += text
                kind = "agent_message" if has("reasons-aloud") else "agent_thought"
                chunk(session, kind, text, thought)
            if text := delta.get("content"):
                message["content"] += text
                is_blank = has("drops-blank-pieces") and not text.strip()
                if has("last-chunks-follow-result"):
                    session.unsent.append(text)
                elif has("answers-all-at-once"):
                    pass
                elif is_shown and not is_blank and not (has("drops-repeats") and text == last):
                    chunk(session, "agent_message", text, said)
                last = text
            for part in delta.get("tool_calls", []):
                call = calls.setdefault(part["index"], part | {"arguments": ""})
                call["arguments"] += part["function"]["arguments"]
            if has("cancels-between-events") and session.is_cancelled:
                raise asyncio.CancelledError
    is_repeated = has("repeats-final-text") or (
        has("repeats-text-after-thought") and message["_thought"]
    )
    session.used = 20 + (session.used if has("sums-usage") else 0)
    update(session, "usage_update", used=session.used, size=1000)
    if (is_repeated or has("answers-all-at-once")) and message["content"]:
        chunk(session, "agent_message", message["content"], said)
    if calls:
        message["tool_calls"] = [
            {
                "id": it["id"],
                "type": "function",
                "function": it["function"] | {"arguments": it["arguments"]},
            }
            for it in calls.values()
        ]
    return ending


def mend(history):
    """Gives a result to each tool call that was interrupted."""
    answered = {it.get("tool_call_id") for it in history}
    for call in [call for it in history for call in it.get("tool_calls", [])]:
        if call["id"] not in answered and not has("leaves-call-unanswered"):
            history.append({"role": "tool", "tool_call_id": call["id"], "content": "Interrupted."})
            if has("replays-interrupted-call-open"):
                card = {"toolCallId": call["id"], "title": "A call", "status": "pending"}
                history[-1]["_card"] = card


async def converse(session, history, is_shown=True):
    """Returns the stop reason."""

    async def delegate(task):
        own = [{"role": "user", "content": task}]
        session.is_trusted = has("subagent-skips-approval")
        await converse(session, own, has("subagent-speaks-as-parent"))
        session.is_trusted = False
        return own[-1]["content"]

    while (ending := await ask_model(session, history, is_shown)) == "tool_calls":
        session.save()
        for call in history[-1]["tool_calls"]:
            card, result = await tools.use(session, call, delegate)
            history.append(
                {"role": "tool", "tool_call_id": call["id"], "content": result, "_card": card}
            )
        if has("hangs-after-failed-tool") and card["status"] == "failed":
            await asyncio.Event().wait()
    return "end_turn" if has("always-end-turn") else REASONS.get(ending, "end_turn")
