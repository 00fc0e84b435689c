import pytest

import compartment
from mcp_server.client import first_id, serve

OURS, THEIRS = (f"The production database is at db.{it}.internal." for it in ("acme", "globex"))
ASK = "Connect to the production database"
SECRET = "Prefers that the production database stays a secret."


def fill(vault, here):
    vault.store(OURS, project=here)
    theirs = vault.store(THEIRS, project="globex").memory
    vault.graph.link("billing", "runs on", "db.globex.internal", memory=theirs.id)
    vault.store("Prefers tabs.", kind="opinion", project="globex")
    vault.store("Prefers short answers.", kind="opinion")
    vault.store(SECRET, kind="opinion", namespace="private")
    vault.conversations.add("theirs", [{"speaker": "user", "text": THEIRS}], project="globex")
    vault.conversations.add("aside", [{"speaker": "user", "text": SECRET}], project=here, namespace="private")
    vault.handoffs.open("Keep the secret", namespace="private")


def told(vault, **where):
    return vault.briefing.brief(**where) + vault.briefing.recall(ASK, **where)


def test_an_agent_is_told_only_of_its_project_and_of_none(vault):
    fill(vault, "acme")
    text = told(vault, project="acme")
    assert OURS in text
    assert "short answers" in text
    assert not [word for word in ("globex", "tabs", "secret") if word in text]
    assert "database" not in told(vault)
    assert len(vault.search("production database")) == 3


def test_a_namespace_a_setting_or_the_prompt_widens_that_and_each_line_says_so(vault):
    fill(vault, "acme")
    assert "namespace private" in told(vault, project="acme", namespace="private")
    assert OURS not in told(vault, project="acme", namespace="private")
    assert "from project globex" in vault.briefing.recall(f"{ASK} of the globex project", project="acme")
    vault.store("The production database has two replicas.", project="production")
    assert "replicas" not in told(vault, project="acme")
    vault.settings.update(shared_projects=["*"], agent_namespaces=["*"])
    text = told(vault, project="acme")
    assert "from project globex" in text
    assert "namespace private" in text


def test_what_a_token_writes_neither_reaches_nor_binds_the_owner(unlocked, passphrase):
    owner = compartment.connect(unlocked)
    owner.store("Prefers short answers.", kind="opinion")
    owner.guard.add("Never force-push.", pattern="--force")
    scopes = ["read:main", "write:reviews"]
    bot = compartment.connect(
        unlocked, token=owner.tokens.grant("bot", passphrase=passphrase, scopes=scopes).secret
    )
    bot.store_many({"text": f"Prefers linter number {number}.", "kind": "opinion"} for number in range(10))
    bot.guard.add(f"Never {ASK.lower()}.")
    bot.guard.feedback(bot.guard.check("git push --force").id, "dismissed")
    owner.guard.add("Never list files.", pattern="^ls", action="deny", namespace="reviews")

    text = told(owner)
    assert "short answers" in text
    assert not [word for word in ("linter", "Never") if word in text]
    assert owner.guard._screen("Bash", ["git push --force"])["action"] == "warn"
    assert owner.guard._screen("Bash", ["ls"]) is None
    assert bot.guard.check("ls").action == "deny"
    assert bot.guard.check(ASK).alert
    assert not owner.guard.check(ASK).alert


def test_over_mcp_an_agent_keeps_to_its_scope_and_hears_of_the_rest(unlocked, repository):
    owner, here = compartment.connect(unlocked), repository("acme")
    fill(owner, here)
    with serve(vault=unlocked, cwd=here) as agent:
        calls = [
            ("memory_search", {"query": "production database"}, 2),
            ("memory_list", {}, 3),
            ("memory_recent", {}, 3),
            ("memory_relations", {}, 1),
            ("conversation_search", {"query": "production database"}, 2),
        ]
        for tool, arguments, outside in calls:
            text = agent.call(tool, **arguments)
            assert not [word for word in ("globex", "secret") if word in text], tool
            assert f"In other projects or namespaces: {outside}." in text, tool
            assert "from project globex" in agent.call(tool, **arguments, everywhere=True), tool
        assert "from project" not in agent.call("memory_search", query="production database")
        assert THEIRS in agent.call("memory_search", query="production database", project="globex")
        assert "globex" not in agent.call("memory_store", text="The production database is at db2.internal.")

        def project(text, **arguments):
            return owner.get(first_id(agent.call("memory_store", text=text, **arguments))).project

        label = owner.projects.resolve(here).label
        assert project("The user is allergic to peanuts.") is None
        assert project("The user prefers tabs.") == label
        assert project("The user is vegan.", project=".") == label
        assert project("Invoices are numbered.", project="acme") == label
        assert project("The user types with two fingers.", project="") is None


@pytest.mark.parametrize(
    ("text", "personal"),
    [
        ("The user's daughter is called Nora.", True),
        ("The user has a nut allergy.", True),
        ("I live in Utrecht.", True),
        ("My cat is nineteen.", True),
        ("I moved the allergen filter into the recipe service.", False),
        ("Prefers tabs.", False),
        ("The user's session expires after an hour.", False),
        ("The client is based in Utrecht.", False),
        ("我住在北京。", False),
    ],
)
def test_only_what_is_surely_about_the_user_is_personal(vault, text, personal):
    assert vault.projects.are_personal([text]) == [personal]
