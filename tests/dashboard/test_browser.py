import re
from datetime import date, timedelta
from itertools import combinations

import pytest
from playwright.sync_api import expect

import compartment

pytestmark = pytest.mark.slow

MARKUP = '<img src=x onerror="alert(1)"><b id=made>'
PAGES = [
    "/",
    "/memories",
    "/about",
    "/changes",
    "/review",
    "/told",
    "/graph",
    "/tags",
    "/conversations",
    "/guard",
    "/handoffs",
    "/artifacts",
    "/tokens",
]


def apart(a, b):
    return (
        a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
    )


@pytest.fixture(scope="module")
def demo(start):
    with start("demo", "--dashboard") as (_, address):
        yield address


def test_search_answers_while_typing_and_says_why(visit, demo):
    page = visit(demo)
    page.keyboard.press("/")
    page.keyboard.type("staging port")
    expect(page).to_have_url(re.compile(r"/\?q=staging\+port$"))
    first = page.locator("#results .row").first
    expect(first.locator("mark")).to_have_text(["Staging", "port"])
    expect(first.locator(".why")).to_contain_text(re.compile(r"strong match\s+by wording"))
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect(page.locator(".timeline .text")).to_have_text(
        ["Staging uses port 7200.", "Staging uses port 7100."]
    )


def test_filters_and_paging_live_in_the_address(visit, demo):
    page = visit(demo)
    page.goto("/memories")
    newest = page.locator("a.text").all_inner_texts()
    page.click("[rel=next]")
    expect(page.locator("a.text")).to_have_count(7)
    assert not set(newest) & set(page.locator("a.text").all_inner_texts())
    page.select_option("[name=tag]", "people")
    page.select_option("[name=namespace]", "personal")
    expect(page).to_have_url(re.compile(r"\?tag=people&namespace=personal$"))
    page.reload()
    expect(page.locator("a.text")).to_have_text(["Dana is allergic to peanuts."])


def test_the_graph_pans_zooms_opens_an_entity_and_goes_back_in_time(visit, demo):
    page = visit(demo)
    page.goto("/graph")
    node = page.locator(".node[data-name='Job queue'] rect")
    before = node.bounding_box()
    node.hover(force=True)
    page.mouse.down()
    page.mouse.move(600, 60)
    page.mouse.up()
    assert node.bounding_box()["y"] < before["y"]
    assert page.url.endswith("/graph")
    page.get_by_label("Zoom in").click()
    assert node.bounding_box()["width"] > before["width"]
    page.get_by_role("button", name="Fit").click()
    page.click(".node[data-name='Job queue']")
    expect(page.locator("aside")).to_contain_text("We decided to move the job queue")
    page.fill("[name=as_of]", str(date.today() - timedelta(days=30)))  # noqa: DTZ011
    expect(page.locator(".node")).to_have_count(2)
    expect(page.locator("text.edge[data-start='Job queue'][data-end=Redis]")).to_have_text("runs on")


def test_the_demo_fills_every_page_and_each_fits_a_phone(visit, demo):
    page = visit(demo)
    page.set_viewport_size({"width": 360, "height": 700})
    shown = ["Expires soon", "Stale: pool.toml changed", "Marek Novak", "Learned", "yes", "for a prompt"]
    shown += ["charges through", "webhooks", "charged twice"]
    shown += ["Would deny", "Evidence changed", "not measured", "write:builds"]
    for path, text in zip(PAGES, shown, strict=True):
        page.goto(path)
        expect(page.locator("main")).to_contain_text(text)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path
    page.goto("/conversations?q=concurrently+maintenance+window")
    page.locator("a.text").first.click()
    expect(page.locator("#found")).to_be_in_viewport()


def test_empty_pages_say_what_to_do_and_stored_markup_stays_text(visit, served):
    page = visit(served)
    for path in PAGES:
        page.goto(path)
        expect(page.locator(".empty")).to_contain_text("compartment ")
    vault = compartment.connect()
    memory = vault.store(f"The banner is {MARKUP} today.", source=MARKUP, tags=["<b>"]).memory
    vault.graph.link(MARKUP, "shows", "banner", memory=memory.id)
    vault.conversations.add(MARKUP, [{"speaker": "user", "text": MARKUP}])
    vault.guard.add(MARKUP)
    vault.handoffs.open(MARKUP)
    vault.artifacts.put("x", summary=MARKUP)
    expect(page.get_by_role("button", name="Refresh")).to_be_visible()
    for path in {*PAGES, f"/memories/{memory.id}", "/?q=banner+img"} - {
        "/tags",
        "/tokens",
        "/review",
        "/told",
    }:
        page.goto(path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img, #made").count() == 0


def test_a_lock_empties_the_open_page_and_an_unlock_brings_it_back(visit, served, passphrase):
    memory = compartment.connect().store("Dana is allergic to peanuts.").memory
    page = visit(served)
    expect(page.locator("main")).to_contain_text("peanuts")
    compartment.lock()
    expect(page.locator("h1")).to_have_text("The vault is locked")
    for path in [*PAGES, f"/memories/{memory.id}", "/?q=allergy"]:
        text = page.request.get(path).text()
        assert "The vault is locked" in text
        assert "peanuts" not in text
    compartment.unlock(passphrase)
    expect(page.locator("main")).to_contain_text("peanuts")


def test_a_hub_is_drawn_as_a_neighbourhood_whose_names_do_not_overlap(visit, served):
    vault = compartment.connect()
    for number in range(60):
        vault.graph.link("Gateway", "routes to", f"Service number {number}")
    vault.graph.link("Gateway", "restarts", "gateway")
    page = visit(served)
    page.goto("/graph?entity=gateway")
    expect(page.locator("figcaption")).to_contain_text("of 61 names")
    boxes = page.locator(".node rect").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().toJSON())"
    )
    assert 10 < len(boxes) <= 25
    assert all(apart(a, b) for a, b in combinations(boxes, 2))


def test_no_label_of_the_demos_graph_covers_another(visit, demo):
    page = visit(demo)
    page.goto("/graph")
    boxes = page.locator("text.edge").evaluate_all(
        "all => all.map(one => one.getBoundingClientRect().toJSON())"
    )
    assert len(boxes) > 10
    assert all(apart(a, b) for a, b in combinations(boxes, 2))


def test_the_commands_that_pages_offer_work_and_a_search_says_where_it_looked(visit, served, cli):
    vault = compartment.connect()
    old = vault.store("Staging uses port 7100.").memory
    new = vault.store("Staging uses port 7200.", supersedes=[old.id]).memory
    page = visit(served)
    page.goto("/memories?show=superseded&q=staging")
    expect(page.locator("a.text")).to_have_text([old.text])
    page.goto("/memories?kind=opinion&q=7200")
    page.get_by_text("Search without them").click()
    page.locator("a.text").click()
    cli(*page.get_by_text("compartment forget").inner_text().split()[1:])
    page.goto("/memories?show=bin&q=7200")
    page.get_by_text("Back to the bin").click()
    cli(*page.locator(".command").inner_text().split()[1:])
    assert vault.get(new.id).forgotten is None


def test_a_handoff_names_what_it_waits_for(visit, demo):
    page = visit(demo)
    page.goto("/handoffs")
    page.get_by_text("Retire the Redis cluster").click()
    expect(page.locator(".facts")).to_contain_text("Move the job queue to Postgres")
