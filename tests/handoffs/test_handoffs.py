import re
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import pytest

import compartment
from compartment import Commit, Conflict, FileUnusable, InvalidInput, NotFound, Scanned, Value
from mcp_server.client import over_http, serve, serve_http


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("report.md").write_text("All done.")
    return tmp_path


def git(*arguments):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    return subprocess.check_output(["git", *identity, *arguments], text=True).strip()


def problems(vault):
    return {finding.title: finding.problem for finding in vault.handoffs.audit()}


def closed_with(vault, title, *evidence):
    return vault.handoffs.close(vault.handoffs.open(title).id, evidence=evidence)


def test_work_fans_out_and_in(vault, folder):
    handoffs = vault.handoffs
    plan = handoffs.open("Plan", inputs=["report.md", "see the wiki"], due="3d")
    parts = [handoffs.open(title, after=[plan.id[:8]]) for title in ("Left", "Right")]
    join = handoffs.open("Join", after=[part.id for part in parts])
    assert (plan.sender, plan.inputs) == ("tester", (str(folder / "report.md"), "see the wiki"))
    for step in (plan, *parts):
        for too_early in (handoffs.claim, lambda id: handoffs.close(id, evidence=["report.md"])):
            with pytest.raises(Conflict, match="waits for"):
                too_early(join.id)
        handoffs.claim(step.id)
        handoffs.close(step.id, evidence=["report.md"])
    assert handoffs.claim(join.id).claimed_by == "tester"
    assert [handoff.title for handoff in handoffs.list(state="unfinished")] == ["Join"]


def test_a_cycle_is_refused(vault):
    first = vault.handoffs.open("First")
    second = vault.handoffs.open("Second", after=[first.id])
    for id in (first.id, second.id):
        with pytest.raises(Conflict, match="itself"):
            vault.handoffs.edit(first.id, after=[id])
    assert vault.handoffs.get(first.id) == first


def test_of_eight_agents_one_wins_and_an_abandoned_claim_can_be_released(unlocked):
    agents = [compartment.connect(agent=f"agent {number}").handoffs for number in range(8)]
    id = agents[0].open("Race").id

    def claim(handoffs):
        with suppress(Conflict):
            return handoffs.claim(id).claimed_by

    with ThreadPoolExecutor(8) as pool:
        assert [*filter(None, pool.map(claim, agents))] == [agents[0].get(id).claimed_by]
    late = compartment.connect(agent="late").handoffs
    with pytest.raises(Conflict, match="claimed by"):
        late.close(id, evidence=["report.md"])
    late.release(id)
    assert late.close(id, evidence=["report.md", Value(1)]).claimed_by == "late"
    with pytest.raises(Conflict, match="is for agent 3"):
        late.claim(late.open("Named", to="agent 3").id)
    assert late.list(state="unfinished", agent="late") == []


@pytest.mark.parametrize(
    ("evidence", "error"),
    [
        ([], InvalidInput),
        (["none.txt"], FileUnusable),
        (["abcdef12"], NotFound),
        ([Commit("abcdef1")], NotFound),
    ],
)
def test_closing_needs_evidence_that_exists(vault, evidence, error):
    with pytest.raises(error):
        closed_with(vault, "Write it", *evidence)
    assert [handoff.state for handoff in vault.handoffs.list()] == ["open"]


def test_the_audit_finds_overdue_work_and_false_closures(vault, clock):
    for name, content in {"changed": "a", "deleted": "a", "empty": ""}.items():
        Path(name).write_text(content)
        closed_with(vault, name, name)
    memories = {
        name: vault.store(f"It was {name}.", supersedes=[]).memory.id
        for name in ("edited", "forgotten", "kept")
    }
    for name, id in memories.items():
        closed_with(vault, name, id[:8], "report.md")
    late = vault.handoffs.open("late", due="1h")
    vault.handoffs.cancel(vault.handoffs.open("cancelled", due="1h").id)
    assert problems(vault) == {"empty": "evidence_empty"}
    Path("changed").write_text("b")
    Path("deleted").unlink()
    vault.edit(memories["edited"], "It was not.")
    vault.forget(memories["forgotten"])
    clock.advance(hours=2)
    assert problems(vault) == {
        "late": "overdue",
        "empty": "evidence_empty",
        **dict.fromkeys(("changed", "edited"), "evidence_changed"),
        **dict.fromkeys(("deleted", "forgotten"), "evidence_missing"),
    }
    assert vault.handoffs.get(late.id).overdue
    assert vault.handoffs.audit()[0].problem == "evidence_missing"
    for id in {finding.handoff_id for finding in vault.handoffs.audit()} - {late.id}:
        vault.handoffs.reopen(id)
    assert problems(vault) == {"late": "overdue"}


def test_a_commit_is_evidence_while_it_is_on_a_branch_and_changes_something(vault):
    git("init", "-q")
    git("add", ".")
    for title in ("real", "hollow", "dropped"):
        git("commit", "-qm", title, "--allow-empty")
        closed_with(vault, title, git("rev-parse", "--short", "HEAD"))
    git("reset", "-q", "HEAD~1")
    assert problems(vault) == {"hollow": "evidence_empty", "dropped": "evidence_missing"}


BUILD = "---\nfrom: dana\nto: claude\ndue: 2031-02-09\n---\n- [ ] Write the parser @codex\n- [ ] Test it\n"


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_scan_is_repeatable_and_follows_the_files_without_undoing_work(vault, folder, encoding, newline):
    Path("build.md").write_text(BUILD + "```\n- [ ] not a task\n```\n", encoding, newline=newline)
    Path("ship.md").write_text("---\nto: tester\nafter: build\n---\n# Ship it\n")
    assert vault.handoffs.scan(".", dry_run=True) == Scanned(3, 0, 0)
    assert vault.handoffs.list() == []
    vault.handoffs.scan(folder)
    parser, test, ship = vault.handoffs.list()
    assert (parser.title, parser.sender, parser.to, test.to) == (
        "Write the parser",
        "dana",
        "codex",
        "claude",
    )
    assert (ship.title, ship.blocked_by) == ("Ship it", (parser.id, test.id))
    vault.handoffs.edit(parser.id, to="tester")
    assert vault.handoffs.scan(".") == Scanned(0, 0, 3)
    Path("build.md").write_text(BUILD.replace("[ ]", "[x]").replace("@codex", "@codex evidence:report.md"))
    assert vault.handoffs.scan(".") == Scanned(0, 2, 1)
    assert vault.handoffs.get(parser.id).to == "tester"
    assert vault.handoffs.claim(ship.id).state == "claimed"
    assert problems(vault) == {"Test it": "evidence_missing"}


def test_a_scan_skips_what_it_cannot_read_and_refuses_a_cycle(vault):
    Path("a.md").write_text("- [ ] Soon due:03/04/2031\n- [ ] Fine\n")
    scanned = vault.handoffs.scan(".")
    assert (scanned.added, len(scanned.skipped)) == (1, 1)
    assert scanned.skipped[0].startswith("'Soon' in ")
    assert "The deadline '03/04/2031'" in scanned.skipped[0]
    Path("b.md").write_text("---\nto: x\nafter: c\n---\n")
    Path("c.md").write_text("---\nto: x\nafter: b.md\n---\n")
    with pytest.raises(Conflict):
        vault.handoffs.scan(".")
    assert len(vault.handoffs.list()) == 1


def test_a_scan_keeps_the_same_task_for_each_of_its_agents(vault):
    Path("a.md").write_text("- [ ] Review it @codex\n- [ ] Review it @claude\n")
    assert vault.handoffs.scan(".") == Scanned(2, 0, 0)
    assert vault.handoffs.scan(".") == Scanned(0, 0, 2)
    assert [it.to for it in vault.handoffs.list()] == ["codex", "claude"]


def test_finished_work_waits_for_nothing(vault):
    later = vault.handoffs.open("Later", after=[vault.handoffs.open("First").id])
    assert later.blocked_by
    assert vault.handoffs.cancel(later.id).blocked_by == ()


def test_a_scan_reads_tasks_that_were_pasted_from_a_terminal(vault):
    Path("a.md").write_text("\x1b[32m- [ ] Write it @codex\x1b[0m\n- [ ] Test it\0\n")
    vault.handoffs.scan(".")
    assert [(it.title, it.to) for it in vault.handoffs.list()] == [("Write it", "codex"), ("Test it", None)]


def test_the_commands(cli, path):
    id = cli("handoff", "open", "Write it", "--to", "claude", "--due", "2020-01-01", "--json")["id"]
    assert "OVERDUE" in cli("handoff", "list")
    assert "claimed by claude" in cli("handoff", "claim", id[:8], "--agent", "claude")
    cli("handoff", "close", id, "--evidence", "report.md", "--agent", "claude")
    assert "report.md" in cli("handoff", "show", id)
    assert cli("handoff", "audit", "--json") == []
    assert cli("handoff", "list", "--json") == {"handoffs": [], "total": 0, "cursor": None}


def test_pages_hide_nothing_when_work_is_closed_between_them(vault):
    handoffs = vault.handoffs
    for title, due in [("Someday", None), ("Soon", "2d"), ("Late", "1960-01-01"), ("Later", "9d")]:
        handoffs.open(title, due=due)
    first = handoffs.list(state="unfinished", limit=2)
    assert ([it.title for it in first], first.total) == (["Late", "Soon"], 4)
    assert handoffs.list(cursor=handoffs.list(limit=1).cursor)[0].title == "Soon"
    handoffs.cancel(first[-1].id)
    rest = handoffs.list(state="unfinished", limit=2, cursor=first.cursor)
    assert ([it.title for it in rest], rest.cursor) == (["Later", "Someday"], None)
    with pytest.raises(InvalidInput, match="not a cursor"):
        handoffs.list(cursor="2")


def test_an_agent_can_read_past_the_first_fifty(unlocked):
    for number in range(52):
        compartment.connect().handoffs.open(f"Task {number}")
    with serve("--tools", "handoffs") as agent:
        first = agent.call("handoff_list", limit=100)
        assert "50 of 52" in first
        rest = agent.call("handoff_list", cursor=re.search('cursor "(.+)"', first)[1])
    assert re.findall(r"Task \d+", rest) == ["Task 50", "Task 51"]


def test_two_agents_pass_work_over_mcp(unlocked, folder):
    options = ("--tools", "handoffs", "--folder", str(folder), "--caller")
    with serve(*options, "claude") as claude, serve(*options, "codex") as codex:
        claude.call("handoff_open", title="Write the report", to="codex", details="One page.")
        id = compartment.connect().handoffs.list()[0].id[:8]
        assert f"[{id}] Write the report" in codex.call("handoff_list")
        assert "is for codex" in claude.refused("handoff_claim", id=id)
        assert "One page." in codex.call("handoff_claim", id=id)
        assert "outside" in codex.refused("handoff_close", id=id, evidence=["/etc/passwd"])
        codex.call("handoff_close", id=id, evidence=["report.md"])
        Path("report.md").write_text("Not done after all.")
        assert "evidence_changed" in claude.call("handoff_audit")


def test_a_token_learns_nothing_of_the_server_s_folder_through_evidence(unlocked, passphrase):
    vault = compartment.connect()
    secret = vault.tokens.grant("helper", passphrase=passphrase, scopes=["write:main"]).secret
    id, proof = vault.handoffs.open("Report").id, vault.store("The report went out.").memory.id
    Path("abcdef01").write_text("Private.")
    with serve_http("--tools", "handoffs", vault=unlocked) as url, over_http(url, secret) as agent:
        for name in ("abcdef01", "abcdef02"):
            assert "names no file" in agent.refused("handoff_close", id=id, evidence=[name])
        assert "is closed" in agent.call("handoff_close", id=id, evidence=[proof])


def test_a_value_alone_is_no_evidence(vault):
    id = vault.handoffs.open("Ship it").id
    with pytest.raises(InvalidInput, match="can be checked"):
        vault.handoffs.close(id, evidence=[Value("done")])
    assert vault.handoffs.get(id).state == "open"
