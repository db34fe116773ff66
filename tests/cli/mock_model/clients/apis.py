"""The four APIs behind one interface, each through its official client at its strictest."""

import json
import os
from dataclasses import dataclass, field

import anthropic
import openai
from google import genai
from google.genai import types

URL = os.environ["MOCK_URL"]
STRICT = {"api_key": "any", "max_retries": 0, "_strict_response_validation": True}
OPENAI = openai.OpenAI(base_url=URL + "/v1", **STRICT)
ANTHROPIC = anthropic.Anthropic(base_url=URL, **STRICT)
GEMINI = genai.Client(api_key="any", http_options=types.HttpOptions(base_url=URL))


@dataclass
class Reply:
    text: str
    thought: str
    ending: str
    # The id, name and arguments of each.
    calls: list = field(default_factory=list)
    # What the reply adds to the history.
    messages: list = field(default_factory=list)


class Api:
    def user(self, text):
        return {"role": "user", "content": text}


class Chat(Api):
    limit, refusal = "length", "content_filter"

    def ask(self, history, tools, streamed, forced=None):
        declared = [{"name": name, "parameters": schema} for name, schema in tools.items()]
        request = {"model": "m", "messages": history}
        request["tools"] = [{"type": "function", "function": it} for it in declared]
        if forced:
            request["tool_choice"] = {"type": "function", "function": {"name": forced}}
        if streamed:
            state = openai.lib.streaming.chat.ChatCompletionStreamState()
            for chunk in OPENAI.chat.completions.create(**request, stream=True):
                state.handle_chunk(chunk)
            [choice] = state.current_completion_snapshot.choices
        else:
            [choice] = OPENAI.chat.completions.create(**request).choices
        said = choice.message
        calls = [
            (it.id, it.function.name, json.loads(it.function.arguments))
            for it in said.tool_calls or []
        ]
        thought = getattr(said, "reasoning_content", "")
        return Reply(said.content, thought, choice.finish_reason, calls, [said.to_dict()])

    def result(self, call):
        return {"role": "tool", "tool_call_id": call[0], "content": "ok"}

    def parse(self, model):
        answer = OPENAI.chat.completions.parse(
            model="m", messages=[self.user("x")], response_format=model
        )
        return answer.choices[0].message.parsed


class Responses(Api):
    limit, refusal = "max_output_tokens", "content_filter"

    def ask(self, history, tools, streamed, forced=None):
        declared = [{"type": "function", "name": n, "parameters": s} for n, s in tools.items()]
        request = {"model": "m", "input": history, "tools": declared}
        if forced:
            request["tool_choice"] = {"type": "function", "name": forced}
        if streamed:
            with OPENAI.responses.stream(**request) as stream:
                events = list(stream)
            assert [it.sequence_number for it in events] == list(range(len(events)))
            answer = events[-1].response
            done = [it for it in events if it.type == "response.function_call_arguments.done"]
            assert len(done) == sum(it.type == "function_call" for it in answer.output)
        else:
            answer = OPENAI.responses.create(**request)
        thought = "".join(it.summary[0].text for it in answer.output if it.type == "reasoning")
        calls = [it for it in answer.output if it.type == "function_call"]
        calls = [(it.call_id, it.name, json.loads(it.arguments)) for it in calls]
        ending = answer.incomplete_details.reason if answer.incomplete_details else answer.status
        messages = [it.to_dict(warnings=False) for it in answer.output]
        return Reply(answer.output_text, thought, ending, calls, messages)

    def result(self, call):
        return {"type": "function_call_output", "call_id": call[0], "output": "ok"}

    def parse(self, model):
        return OPENAI.responses.parse(model="m", input="x", text_format=model).output_parsed


class Messages(Api):
    limit, refusal = "max_tokens", "refusal"

    def ask(self, history, tools, streamed, forced=None):
        declared = [{"name": name, "input_schema": schema} for name, schema in tools.items()]
        request = {"model": "m", "max_tokens": 99, "messages": history, "tools": declared}
        if forced:
            request["tool_choice"] = {"type": "tool", "name": forced}
        if streamed:
            with ANTHROPIC.messages.stream(**request) as stream:
                answer = stream.get_final_message()
        else:
            answer = ANTHROPIC.messages.create(**request)
        return Reply(
            "".join(it.text for it in answer.content if it.type == "text"),
            "".join(it.thinking for it in answer.content if it.type == "thinking"),
            answer.stop_reason,
            [(it.id, it.name, it.input) for it in answer.content if it.type == "tool_use"],
            [{"role": "assistant", "content": answer.content}],
        )

    def result(self, call):
        return self.user([{"type": "tool_result", "tool_use_id": call[0], "content": "ok"}])

    def parse(self, model):
        request = {"model": "m", "max_tokens": 99, "messages": [self.user("x")]}
        return ANTHROPIC.messages.parse(**request, output_format=model).parsed_output


class Gemini(Api):
    limit, refusal = "MAX_TOKENS", "SAFETY"

    def user(self, text):
        return types.UserContent(text)

    def ask(self, history, tools, streamed, forced=None):
        declared = [{"name": n, "parameters_json_schema": s} for n, s in tools.items()]
        config = {"tools": [{"function_declarations": declared}]}
        if forced:
            choice = {"mode": "ANY", "allowed_function_names": [forced]}
            config["tool_config"] = {"function_calling_config": choice}
        request = {"model": "m", "contents": history, "config": config}
        if streamed:
            answers = list(GEMINI.models.generate_content_stream(**request))
        else:
            answers = [GEMINI.models.generate_content(**request)]
        contents = [it.candidates[0].content for it in answers]
        parts = [part for content in contents for part in content.parts]
        calls = [it.function_call for it in parts if it.function_call]
        return Reply(
            "".join(it.text or "" for it in parts if not it.thought),
            "".join(it.text for it in parts if it.thought),
            answers[-1].candidates[0].finish_reason.name,
            [(it.id, it.name, it.args) for it in calls],
            contents,
        )

    def result(self, call):
        return self.user(types.Part.from_function_response(name=call[1], response={"ok": True}))

    def parse(self, model):
        config = {"response_mime_type": "application/json", "response_schema": model}
        return GEMINI.models.generate_content(model="m", contents="x", config=config).parsed


APIS = [Chat(), Responses(), Messages(), Gemini()]
