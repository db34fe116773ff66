"""The mock at MOCK_URL, with scripts.json, as the official clients see it."""

import json
import unittest

import anthropic
import httpx2
import openai
from apis import ANTHROPIC, APIS, GEMINI, OPENAI
from google.genai import errors
from pydantic import BaseModel, Field

SHELL = {"type": "object", "properties": {"command": {"type": "string"}}, "required": ["command"]}
TOOLS = {"shell": SHELL}
REFUSED = (openai.APIStatusError, anthropic.APIStatusError, errors.APIError)


class Inner(BaseModel):
    name: str


class Outer(BaseModel):
    inner: Inner
    tags: list[str] = Field(min_length=1)


def in_every_form(test):
    def run(self):
        for api in APIS:
            for streamed in (False, True):
                with self.subTest(api=type(api).__name__, streamed=streamed):
                    test(self, api, streamed)

    return run


def play(api, script, streamed):
    return api.ask([api.user(f"[mock:{script}]")], TOOLS, streamed)


def status(error):
    return error.code if isinstance(error, errors.APIError) else error.status_code


class Clients(unittest.TestCase):
    @in_every_form
    def test_a_turn_with_reasoning_and_a_call(self, api, streamed):
        first = play(api, "reason", streamed)
        self.assertEqual((first.thought, first.text), ("Hm, so.", "Grüß dich."))
        [call] = first.calls
        self.assertEqual(call[1:], ("shell", {"command": "ls"}))
        history = [api.user("[mock:reason]"), *first.messages, api.result(call)]
        second = api.ask(history, TOOLS, streamed)
        self.assertEqual((second.text, second.calls), ("Done.", []))

    @in_every_form
    def test_a_broken_history_is_refused(self, api, streamed):
        first = play(api, "reason", streamed)
        for rest in ([*first.messages, api.user("Next.")], [api.result(first.calls[0])]):
            with self.assertRaises(REFUSED) as raised:
                api.ask([api.user("Go."), *rest], TOOLS, streamed)
            self.assertEqual(status(raised.exception), 400)

    @in_every_form
    def test_each_ending_is_told(self, api, streamed):
        self.assertEqual(play(api, "token-limit", streamed).ending, api.limit)
        self.assertEqual(play(api, "refuse", streamed).ending, api.refusal)

    @in_every_form
    def test_each_failure_is_raised(self, api, streamed):
        with self.assertRaises(REFUSED) as raised:
            play(api, "busy", streamed)
        self.assertEqual(status(raised.exception), 429)
        if isinstance(raised.exception, errors.APIError):
            self.assertEqual(raised.exception.status, "RESOURCE_EXHAUSTED")
        with self.assertRaises((json.JSONDecodeError, errors.UnknownApiResponseError)):
            play(api, "error-recovery", streamed)
        lost = (openai.APIConnectionError, anthropic.APIConnectionError, httpx2.TransportError)
        with self.assertRaises(lost):
            play(api, "break", streamed)

    @in_every_form
    def test_a_forced_tool_is_called(self, api, streamed):
        tools = TOOLS | {"note": Outer.model_json_schema()}
        [(_, name, arguments)] = api.ask([api.user("x")], tools, streamed, "note").calls
        self.assertEqual((name, Outer(**arguments).inner.name), ("note", "Mock"))
        [call] = api.ask([api.user("[mock:reason]")], tools, streamed, "shell").calls
        self.assertEqual(call[1:], ("shell", {"command": "ls"}))
        with self.assertRaises(REFUSED):
            api.ask([api.user("x")], tools, streamed, "absent")

    def test_a_nested_model_is_parsed(self):
        for api in APIS:
            with self.subTest(api=type(api).__name__):
                self.assertEqual(api.parse(Outer), Outer(inner=Inner(name="Mock"), tags=["Mock"]))

    def test_anthropics_own_shell_is_called(self):
        answer = ANTHROPIC.messages.create(
            model="m",
            max_tokens=99,
            messages=[{"role": "user", "content": "[mock:reason]"}],
            tools=[{"type": "bash_20250124", "name": "bash"}],
        )
        call = answer.content[-1]
        self.assertEqual((call.name, call.input), ("bash", {"command": "ls"}))

    def test_models_are_listed_and_found(self):
        for client in (OPENAI, ANTHROPIC):
            self.assertEqual([it.id for it in client.models.list()], ["mock-model"])
            self.assertEqual(client.models.retrieve("any").id, "any")
        self.assertEqual([it.name for it in GEMINI.models.list()], ["models/mock-model"])
        self.assertEqual(GEMINI.models.get(model="any").name, "models/any")

    def test_tokens_are_counted(self):
        messages = [{"role": "user", "content": "x"}]
        counts = [
            OPENAI.responses.input_tokens.count(model="m", input="x").input_tokens,
            ANTHROPIC.messages.count_tokens(model="m", messages=messages).input_tokens,
            GEMINI.models.count_tokens(model="m", contents="x").total_tokens,
        ]
        self.assertEqual(counts, [10, 10, 10])


unittest.main()
