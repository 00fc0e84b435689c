import re

import compartment
from compartment.text import sections
from compartment_integrations.mcp import results
from mcp_server.client import serve


def test_agents_share_by_reference_within_the_projects_folder(unlocked, project, tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret.txt").write_text("secret")
    (project / "link").symlink_to(outside)
    (project / "times.csv").write_text("service,ms\napi,90\ndb,1200\n")
    owner = compartment.connect()
    with serve("--tools", "memory,artifacts", "--caller", "planner", cwd=project) as agent:
        for path in (
            "../outside/secret.txt",
            "link/secret.txt",
            str(outside / "secret.txt"),
            "link/*",
            "*/../../x",
        ):
            assert "outside the allowed" in agent.refused("memory_store", text="It holds.", depends_on=[path])
        assert "outside the allowed" in agent.refused("artifact_put", path="link/secret.txt")
        owner.artifacts.put("theirs", name="imports", depends_on=[outside / "secret.txt"])
        assert "outside this project" in agent.call("artifact_lookup", name="imports")
        owner.settings["allowed_folders"] = [str(outside)]
        agent.call("artifact_put", path="link/secret.txt")

        task = {"name": "times", "params": {"day": 1}}
        assert agent.call("artifact_lookup", **task, depends_on=["src/*.py"]).startswith("missing")
        (project / "src" / "a.py").write_text("edited while the agent worked")
        assert "src/a.py changed while it was computed" in agent.call(
            "artifact_put", **task, path="times.csv"
        )
        assert agent.call("artifact_lookup", **task).startswith("stale")
        ref = re.search(r"art_\w+", agent.call("artifact_put", **task, path="times.csv"))[0]
        assert agent.call("artifact_lookup", **task) == f"fresh: {ref}"
        answer = agent.call("artifact_read", ref=ref, sort="-ms", limit=1)
        assert '["db","1200"]' in answer
        assert "Cut: 1 of 2" in answer
        assert ref in agent.call("artifact_search", query="times")

        agent.call("memory_store", text="The db is slow.", depends_on=[ref])
        (project / "src" / "new.py").write_text("")
        assert "STALE: src/new.py was added" in agent.call("memory_search", query="is the db slow")
    rows = {row.tool: row for row in owner.usage().rows if row.agent == "planner"}
    lookups = rows["artifact_lookup"]
    assert (lookups.calls, lookups.fresh, lookups.stale, lookups.missing) == (4, 2, 1, 1)
    assert rows["artifact_read"].transport_bytes == len(answer.encode())
    assert rows["memory_search"].control_bytes == len('memory_search{"query":"is the db slow"}')


def test_agents_are_told_which_file_changed_however_long_its_path(vault, tmp_path):
    file = tmp_path / ("deep" * 30) / "settings.toml"
    file.parent.mkdir()
    file.write_text("port = 1")
    id = vault.store("The port is 1.", depends_on=[file]).memory.id
    file.write_text("port = 2")
    memory = vault.get(id)
    for line in (results.memory_line(memory, ()), sections.memory_line(memory, ())):
        assert re.search(r"STALE: .*settings\.toml changed", line)
