"""What a person asks of the dashboard, in a real browser."""

import re
import signal
import sys
import time

import pytest
from playwright.sync_api import expect

import compartment
from compartment import Value
from dashboard.firefox import firefox
from outside import program

pytestmark = pytest.mark.slow


def test_filters_narrow_by_project_and_two_tags_and_the_way_back_keeps_the_place(visit, served):
    vault = compartment.connect()
    vault.store("The API is written in Go.", project="atlas", tags=["api", "go"])
    vault.store("The API has three replicas.", project="atlas", tags=["api"])
    vault.store("The shop's API is slow.", project="shop", tags=["api", "go"])
    page = visit(served)
    page.goto("/memories?project=atlas&q=API")
    expect(page.locator("a.text")).to_have_count(2)
    page.goto("/memories?project=atlas")
    page.select_option("[name=tag]", "api")
    page.locator("[name=tag]").nth(1).select_option("go")
    expect(page.locator("a.text")).to_have_text(["The API is written in Go."])
    page.click("a.text")
    page.click(".back")
    expect(page).to_have_url(re.compile(r"tag=api&tag=go&project=atlas#m"))
    page.goto(f"/memories/{vault.recent()[0].id}?back=//example.com")
    expect(page.locator(".back")).to_have_attribute("href", "/memories")


def test_search_goes_on_finds_an_id_and_a_forgotten_successor_is_no_dead_link(visit, served):
    vault = compartment.connect()
    vault.store_many({"text": f"Server {n} is in rack {n}.", "supersedes": []} for n in range(25))
    old = vault.store("The door code is 4471.").memory
    new = vault.store("The door code is 9020.", supersedes=[old.id]).memory
    page = visit(served)
    page.goto("/?q=server+rack")
    page.click("[rel=next]")
    expect(page.locator("a.text")).to_have_count(5)
    page.goto(f"/?q={old.id[:8]}")
    page.get_by_text(old.text).click()
    expect(page.get_by_text("See what replaced it")).to_be_visible()
    vault.forget(new.id)
    page.reload()
    expect(page.get_by_text("See what replaced it")).to_have_count(0)
    page.goto("/memories?show=bin")
    expect(page.locator(".row")).to_contain_text(re.compile(r"erased from \d+ \w+ \d{4}"))


def test_the_graph_shows_today_and_keeps_another_day_through_a_click(visit, served):
    vault = compartment.connect()
    old = vault.store(
        "Marek Novak owns the billing service.", discovered="2024-01-10", tags=["deploy"]
    ).memory
    vault.store("Priya Raman owns the billing service.", supersedes=[old.id], tags=["deploy", "depot"])
    vault.graph.link("Lee", "leads", "billing service", valid_from="2090-01-01")
    page = visit(served)
    page.goto("/graph")
    expect(page.locator("aside bdi")).to_have_text(["billing service", "Priya Raman"])
    page.goto("/graph?as_of=2024-06-01")
    page.click(".node[data-name='billing service']")
    page.locator(".relation a").first.click()
    expect(page).to_have_url(re.compile("as_of=2024-06-01"))
    expect(page.locator("aside a.text")).to_have_text([old.text])
    page.goto("/about?entity=billing+service")
    expect(page.locator("a.text")).to_have_count(2)
    page.goto("/tags?tag=%23deploy")
    expect(page.locator("aside .name")).to_have_text("#deploy")
    page.goto("/tags?tag=dep")
    expect(page.locator(".chips bdi")).to_have_text(["deploy", "depot"])


def test_the_agents_pages_say_what_really_happened(visit, served, tmp_path):
    vault = compartment.connect()
    vault.guard.add("Never force-push.", pattern="--force", action="deny")
    verdict = vault.guard.check("git push --force", tool="Bash", project="shop")
    for number in range(35):
        vault.handoffs.open(f"Late task {number}", due="2020-01-01")
    (tmp_path / "plan.md").write_text("- [x] Ship it\n")
    vault.handoffs.scan(tmp_path)
    for _ in range(4):
        vault.artifacts.reuse("sum", lambda: "x" * 1000, depends_on=[Value(1)])
    vault.artifacts.put("loose")
    page = visit(served)
    page.goto("/guard")
    expect(page.locator(".timeline .meta")).to_contain_text(
        re.compile(f"Would deny.*shop.*{verdict.id[:8]}", re.DOTALL)
    )
    page.goto("/handoffs")
    expect(page.locator(".row").first).to_contain_text("closed with no evidence")
    page.click("[rel=next]")
    expect(page.get_by_text("Overdue", exact=True)).to_have_count(6)
    page.goto("/artifacts")
    expect(page.locator(".callout")).to_contain_text("Reuse saved 3 runs: 3.0 kB")
    expect(page.locator(".row > .badge")).to_have_text(["Not tracked", "Fresh"])
    page.get_by_role("link", name="Stale").click()
    expect(page.locator(".row")).to_have_text("None is stale.")


def test_a_conversation_hit_is_named_and_leads_to_its_passage_and_earlier(visit, served):
    turns = [{"speaker": "user", "text": f"Small talk number {number}."} for number in range(40)]
    turns.append({"speaker": "assistant", "text": "Nothing to note.\n" * 300 + "Stamp the head revision."})
    compartment.connect().conversations.add("one", turns, title="The broken migration")
    page = visit(served)
    page.goto("/conversations?q=stamp+revision")
    expect(page.locator(".row").first).to_contain_text("The broken migration")
    page.locator("a.text").first.click()
    expect(page.locator("mark").first).to_be_in_viewport()
    page.click("[rel=prev]")
    expect(page.get_by_text("Small talk number 15.")).to_be_visible()
    page.click(".back")
    expect(page.locator("[name=q]")).to_have_value("stamp revision")


def test_changes_questions_and_what_was_told_have_pages(visit, served):
    vault = compartment.connect(agent="codex")
    for text in ("The office is in Graz.", "We moved the office to Linz."):
        vault.store(text)
    vault.briefing.recall("Where is the office?", conversation="one")
    page = visit(served)
    for path, shown in [
        ("/changes", "Replaced.*Graz.*Now.*Linz"),
        ("/review", "Graz.*Linz"),
        ("/told", "codex.*Linz"),
    ]:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(re.compile(shown, re.DOTALL))


@pytest.mark.skipif(sys.platform == "win32", reason="It suspends a process.")
def test_a_page_empties_while_its_server_is_suspended_and_comes_back(visit, start, unlocked):
    compartment.connect().store("Dana is allergic to peanuts.")
    with start("dashboard") as (process, address):
        page = visit(address)
        expect(page.locator("main")).to_contain_text("peanuts")
        process.send_signal(signal.SIGSTOP)
        try:
            expect(page.locator("h1")).to_have_text("The dashboard does not answer", timeout=15_000)
        finally:
            process.send_signal(signal.SIGCONT)
        expect(page.locator("main")).to_contain_text("peanuts", timeout=15_000)
        page.close()


def test_firefox_gets_in_by_the_link_that_the_command_opens(start, unlocked, tmp_path):
    compartment.connect().store("Marek Novak owns the billing service.")
    opened = tmp_path / "opened"
    with (
        start("dashboard", browser=True, BROWSER=f"sh -c 'echo $0 > {opened}' %s"),
        firefox(program("firefox-esr", "firefox"), tmp_path) as tab,
    ):
        while not (opened.exists() and opened.read_text()):
            time.sleep(0.05)
        tab.go(link := opened.read_text().strip())
        assert "Marek Novak" in tab.text()
        for path in ("/memories?q=billing", "/graph", "/about", "/changes"):
            tab.go(link.partition("/?")[0] + path)
            assert "Marek Novak" in tab.text()
        compartment.lock()
        assert "Marek" not in tab.wait_for("The vault is locked")


def test_a_project_filter_holds_in_every_search_and_under_every_label(visit, served, tmp_path):
    vault = compartment.connect()
    (tmp_path / "shop" / ".git").mkdir(parents=True)
    vault.store("The importer reads CSV.", project="shop")
    vault.store("The importer runs at night.", project=str(tmp_path / "shop"), supersedes=[])
    for project in ("shop", "bank"):
        vault.conversations.add(
            project, [{"speaker": "user", "text": f"The {project} importer is slow."}], project=project
        )
    [(label, count)] = vault.stats().projects.items()
    assert count == 2
    page = visit(served)
    for project in ("shop", label):
        page.goto(f"/memories?project={project}&q=importer")
        expect(page.locator("a.text")).to_have_count(2)
        page.goto(f"/conversations?project={project}&q=importer")
        expect(page.locator("main")).to_contain_text("shop importer")
        expect(page.locator("main")).not_to_contain_text("bank importer")


def test_a_tag_is_found_as_it_is_spelt(visit, served):
    compartment.connect().store("The depot is on the ring road.", tags=["Straße"])
    page = visit(served)
    page.goto("/tags?tag=Straße")
    expect(page.locator("main")).to_contain_text("ring road")
