"""Each adapter gets the same random operations as the framework's own store, and must answer alike."""

import asyncio
import random
import re
from dataclasses import replace

import pytest

pytestmark = pytest.mark.slow

TEXTS = [
    "",
    " padded \n\n",
    "one\ntwo\ntwo\n",
    "Đà Lạt 茶 🙂",
    "nul\0 and \x1b[31m",
    "- a\n- list\n" * 40,
    "$",
]


def test_langgraph(vault):
    from langgraph.store.memory import InMemoryStore

    from compartment_integrations.frameworks.langgraph import CompartmentStore

    def step(store, chance):
        namespace = tuple(chance.choices(["a", "ab", "a/b", "ü"], k=chance.randint(1, 3)))
        key, number = chance.choice(["k", "k/1", '"', ""]), chance.randrange(4)
        value = {"n": number, "text": chance.choice(TEXTS), "deep": {"on": number > 1, "list": [1, None]}}
        filter = chance.choice(
            [None, {"n": 1}, {"n": {"$gte": 2}}, {"deep": {"on": True}}, {"n": {"$ne": 0}}]
        )
        query = chance.choice([None, "two"])
        match chance.randrange(6):
            case 0 | 1 | 2:
                return store.put(namespace, key, value, index=chance.choice([None, False, ["text"]]))
            case 3:
                return store.delete(namespace, key)
            case 4:
                return (item := store.get(namespace, key)) and item.value
            case _:
                found = store.search(namespace[:-1], filter=filter, query=query, limit=500)
                return {(it.namespace, it.key): it.value for it in found}

    ours, theirs = CompartmentStore(vault), InMemoryStore()
    for seed in range(400):
        assert step(ours, random.Random(seed)) == step(theirs, random.Random(seed)), seed
    # LangGraph's own goes on listing a namespace that is empty, or was only asked about.
    in_use = InMemoryStore()
    for item in theirs.search((), limit=500):
        in_use.put(item.namespace, item.key, item.value)
    for asked in ({}, {"prefix": ("a",)}, {"suffix": ("*", "ab")}, {"max_depth": 2, "offset": 3, "limit": 4}):
        assert ours.list_namespaces(**asked) == in_use.list_namespaces(**asked) != []


def test_langgraph_searches_by_meaning_and_lets_items_expire(vault, clock):
    from compartment_integrations.frameworks.langgraph import CompartmentStore

    store = CompartmentStore(vault)
    for key, text in {
        "car": "Drives a blue Volvo.",
        "diet": "Eats no meat.",
        "job": "Teaches chemistry.",
    }.items():
        store.put(("ana",), key, {"text": text}, ttl=5)
    assert asyncio.run(store.asearch(("ana",), query="vegetarian food", limit=1))[0].key == "diet"
    clock.advance(minutes=6)
    assert store.search(("ana",)) == []


def test_openai_agents(vault):
    from agents import SQLiteSession

    from compartment_integrations.frameworks.openai_agents import CompartmentSession

    async def step(sessions, chance):
        session, draw = chance.choice(sessions), chance.random()
        if draw < 0.45:
            items = [{"role": "user", "content": chance.choice(TEXTS)} for _ in range(chance.randrange(4))]
            return await session.add_items(items)
        if draw < 0.8:
            return await session.get_items(chance.choice([None, 0, 1, 3, 100]))
        return await (session.pop_item() if draw < 0.97 else session.clear_session())

    async def compare():
        ours = [CompartmentSession(id, vault) for id in ("a", "a/b")]
        theirs = [SQLiteSession(id) for id in ("a", "a/b")]
        for seed in range(300):
            assert await step(ours, random.Random(seed)) == await step(theirs, random.Random(seed)), seed

    asyncio.run(compare())
    assert {memory.namespace for memory in vault.list()} == {"sessions"}


def test_pydantic_ai(vault):
    from pydantic_ai_harness import memory

    from compartment_integrations.frameworks.pydantic_ai import CompartmentMemoryStore

    async def step(store, chance):
        path, draw = chance.choice(["a.md", "b/a.md", "b/c.md", "bb.md"]), chance.random()
        file = await store.read(path, max_chars=chance.choice([5, 1000]))
        version = file and file.version if chance.random() < 0.8 else "stale"
        operation = memory.MemoryOperation(str(chance.randrange(150)), chance.choice("xxy"))
        try:
            if draw < 0.5:
                done = await store.write(
                    path, chance.choice(TEXTS), expected_version=version, operation=operation
                )
            elif draw < 0.7:
                done = await store.delete(path, expected_version=version, operation=file and operation)
            else:
                return file and replace(file, version=""), await store.list_paths(
                    chance.choice(["", "b/"]), limit=3
                )
        except (memory.MemoryConflictError, memory.MemoryOperationConflictError) as error:
            return type(error)
        return done.replayed, done.existed, done.version is None

    async def compare():
        ours, theirs = CompartmentMemoryStore(vault), memory.InMemoryMemoryStore()
        for seed in range(300):
            assert await step(ours, random.Random(seed)) == await step(theirs, random.Random(seed)), seed
        await ours.write("c/diet.md", "Eats no meat.", expected_version=None)
        found = await ours.search("", "vegetarian", limit=1, max_files=9, max_chars=99, max_file_chars=99)
        assert [(it.path, it.snippet) for it in found.matches] == [("c/diet.md", "Eats no meat.")]

    asyncio.run(compare())


def test_anthropic(vault, tmp_path):
    from anthropic.lib.tools import ToolError
    from anthropic.tools.memory import BetaLocalFilesystemMemoryTool

    from compartment_integrations.frameworks.anthropic import CompartmentMemoryTool

    paths = ["/memories/a.md", "/memories/b.md", "/memories/d/a.md", "/memories/d/e/f.md", "/memories/../x"]

    def step(tool, chance):
        path, text = chance.choice(paths), chance.choice(TEXTS)
        command = chance.choice([
            {"command": "create", "path": path, "file_text": text},
            {"command": "create", "path": path, "file_text": text},
            {"command": "view", "path": path, "view_range": chance.choice([None, [2, -1], [1, 2]])},
            {"command": "str_replace", "path": path, "old_str": chance.choice("nt"), "new_str": text},
            {"command": "insert", "path": path, "insert_line": chance.randrange(4), "insert_text": text},
            {"command": "delete", "path": path},
            {"command": "rename", "old_path": path, "new_path": chance.choice(paths)},
        ])  # fmt: skip
        try:
            said = tool.call(command)
        except ToolError:
            return "refused"
        return said.partition("\n")[2] if command["command"] == "view" else "done"

    def files(tool):
        return set(re.findall(r"/memories/\S+\.md", tool.call({"command": "view", "path": "/memories"})))

    ours, theirs = CompartmentMemoryTool(vault), BetaLocalFilesystemMemoryTool(str(tmp_path))
    for seed in range(400):
        assert step(ours, random.Random(seed)) == step(theirs, random.Random(seed)), seed
        assert files(ours) == files(theirs)


def test_llamaindex_keeps_what_overflows_as_its_own_memory_would_have_held_it(vault):
    from llama_index.core.llms import ChatMessage
    from llama_index.core.memory import Memory

    from compartment_integrations.frameworks.llamaindex import CompartmentMemoryBlock

    chance = random.Random(0)
    said = ["The boiler code is on a note behind the fridge."]
    said += (f"Parcel {chance.randrange(9)} came." for _ in range(59))
    block = CompartmentMemoryBlock(vault=vault)
    ours = Memory.from_defaults(
        "s", token_limit=300, token_flush_size=30, chat_history_token_ratio=0.2, memory_blocks=[block]
    )
    theirs = Memory.from_defaults("s")
    for number, text in enumerate(said):
        for memory in (ours, theirs):
            memory.put(ChatMessage(role=("user", "assistant")[number % 2], content=text))
    kept = [turn.text for turn in vault.conversations.read("s", limit=100)]
    assert kept == [message.content for message in theirs.get()][: len(kept)]
    assert len(kept) > 40
    assert said[0] in asyncio.run(block.aget([ChatMessage("Where is the boiler code?")]))
