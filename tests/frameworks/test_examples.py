"""The manual's examples, each in the framework's real loop. A stand-in model shows what it was told."""

import json
import re
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

PAGE = (Path(__file__).parents[2] / "docs" / "frameworks.md").read_text("utf-8")
EXAMPLES = dict(re.findall(r"^## .*?\(`([\w-]+)`\)\n\n```python\n(.*?)```", PAGE, re.MULTILINE | re.DOTALL))


def langgraph(requests):
    from langchain_core.runnables import RunnableLambda

    return {"model": RunnableLambda(lambda messages: requests.append(messages) or ("ai", "Dal."))}


def openai_agents(requests):
    from agents import Model, ModelResponse, Usage, set_tracing_disabled
    from openai.types.responses import ResponseFunctionToolCall, ResponseOutputMessage, ResponseOutputText

    class StandIn(Model):
        stream_response = None

        async def get_response(self, system_instructions, input, *_, **__):
            requests.append(input)
            arguments = json.dumps({"query": "Is Ana vegetarian?"})
            call = ResponseFunctionToolCall(
                type="function_call", call_id="1", name="memory_search", arguments=arguments
            )
            text = ResponseOutputText(type="output_text", text="Dal.", annotations=[])
            said = ResponseOutputMessage(
                id="2", type="message", role="assistant", status="completed", content=[text]
            )
            return ModelResponse([call if len(requests) == 1 else said], Usage(), None)

    set_tracing_disabled(True)
    return {"model": StandIn()}


def pydantic_ai(requests):
    from pydantic_ai.messages import ModelResponse, TextPart, ToolCallPart
    from pydantic_ai.models.function import FunctionModel

    def respond(messages, _info):
        requests.append(messages)
        call = ToolCallPart("write_memory", {"content": "Ana is vegetarian."})
        return ModelResponse([call if len(requests) == 1 else TextPart("Dal.")])

    return {"model": FunctionModel(respond)}


def llamaindex(requests):
    from llama_index.core.llms import MockLLM

    return {"model": MockLLM(messages_to_prompt=lambda messages: requests.append(messages) or "Dal.")}


def anthropic(requests):
    import httpx2
    from anthropic import Anthropic

    file = {"path": "/memories/diet.md"}
    calls = [
        {"command": "create", "file_text": "Ana is vegetarian.", **file},
        None,
        {"command": "view", **file},
        None,
    ]

    def respond(request):
        requests.append(request.content)
        call = calls.pop(0)
        block = (
            {"type": "tool_use", "id": "1", "name": "memory", "input": call}
            if call
            else {"type": "text", "text": "Dal."}
        )
        message = {"id": "1", "type": "message", "role": "assistant", "model": "stand-in", "content": [block]}
        ending = {
            "stop_reason": "tool_use" if call else "end_turn",
            "usage": {"input_tokens": 1, "output_tokens": 1},
        }
        return httpx2.Response(200, json=message | ending)

    client = Anthropic(api_key="none", http_client=httpx2.Client(transport=httpx2.MockTransport(respond)))
    return {"client": client, "model": "stand-in"}


@pytest.mark.parametrize("stand_in", [langgraph, openai_agents, pydantic_ai, llamaindex, anthropic])
def test_the_model_is_told_the_users_memory_and_no_other_users(stand_in, vault):
    vault.scoped("ben").store("Ben is vegetarian too.")
    requests = []
    exec(EXAMPLES[stand_in.__name__.replace("_", "-")], {"vault": vault, **stand_in(requests)})
    assert "Ana is vegetarian." in str(requests[-1])
    assert "Ben" not in str(requests)
    assert vault.scoped("ana").search("vegetarian")
