"""`serve --http` with TLS, a rate limit and A2A. Every server here listens on loopback."""

import asyncio
import ipaddress
import ssl
import sys
from datetime import UTC, datetime, timedelta

import httpx
import pytest
from a2a import types
from a2a.client import A2AClientError, ClientConfig, create_client
from a2a.helpers import get_message_text, new_data_part, new_message, new_raw_part, new_text_part
from a2a.utils import errors
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

import compartment
from compartment_integrations.mcp.http import RateLimit
from mcp_server.client import first_id, over_http, serve_http

pytestmark = pytest.mark.slow

# Only Linux has further loopback addresses unasked.
OTHER = "127.0.0.2" if sys.platform == "linux" else "127.0.0.1"
PING = {"jsonrpc": "2.0", "id": 1, "method": "ping"}


def write_key(path, encryption=None):
    key = ec.generate_private_key(ec.SECP256R1())
    form = serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8
    path.write_bytes(key.private_bytes(*form, encryption or serialization.NoEncryption()))
    return key


@pytest.fixture(scope="module")
def pem(tmp_path_factory):
    folder, now = tmp_path_factory.mktemp("tls"), datetime.now(UTC)
    key, name = write_key(folder / "key.pem"), x509.Name.from_rfc4514_string("CN=vault")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
        .add_extension(x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address(OTHER))]), False)
        .sign(key, hashes.SHA256())
    )
    (folder / "chain.pem").write_bytes(certificate.public_bytes(serialization.Encoding.PEM))
    return folder


@pytest.fixture(scope="module")
def trust(pem):
    return ssl.create_default_context(cafile=pem / "chain.pem")


@pytest.fixture(scope="module")
def site(shared_vault, pem):
    tls = ("--tls-cert", pem / "chain.pem", "--tls-key", pem / "key.pem")
    with serve_http("--host", OTHER, *tls, "--a2a", vault=shared_vault) as url:
        yield url.removesuffix("/mcp")


@pytest.fixture
def post(site, trust):
    def send(token, url=f"{site}/mcp", body=PING, **headers):
        bearer = {"Authorization": f"Bearer {token}"} if token else {}
        return client.post(url, json=body, headers=bearer | headers)

    with httpx.Client(verify=trust, trust_env=False, timeout=60) as client:
        yield send


@pytest.fixture
def as_a2a_client(site, trust):
    def run(token, work):
        async def session():
            headers = {"Authorization": f"Bearer {token}"}
            async with httpx.AsyncClient(verify=trust, trust_env=False, timeout=60, headers=headers) as http:
                return await work(await create_client(site, ClientConfig(httpx_client=http)))

        return asyncio.run(session())

    return run


@pytest.fixture
def say(as_a2a_client):
    def send(token, *parts, **data):
        async def work(client):
            message = new_message(
                [*parts, *([new_data_part(data)] if data else [])], role=types.Role.ROLE_USER
            )
            (reply,) = [it async for it in client.send_message(types.SendMessageRequest(message=message))]
            return get_message_text(reply.message)

        return as_a2a_client(token, work)

    return send


def test_another_address_is_refused_without_a_usable_certificate(cli, pem, tmp_path):
    invalid = compartment.InvalidInput.exit_status
    serve = ("serve", "--http", "--port", "0", "--host", "127.0.0.2")
    assert "--tls-cert" in cli(*serve, status=invalid)
    assert "goes with --tls-cert" in cli(*serve, "--tls-key", pem / "key.pem", status=2)
    assert "goes with --http" in cli("serve", "--a2a", status=2)
    write_key(tmp_path / "other.pem")
    write_key(tmp_path / "locked.pem", serialization.BestAvailableEncryption(b"secret"))
    for key in (tmp_path / "other.pem", tmp_path / "locked.pem", pem / "chain.pem"):
        assert "PEM" in cli(*serve, "--tls-cert", pem / "chain.pem", "--tls-key", key, status=invalid)
    for cause, (chain, *key) in {
        "--tls-key is missing": [pem / "chain.pem"],
        "holds no certificate": [pem / "key.pem", "--tls-key", pem / "chain.pem"],
        "under a password": [pem / "chain.pem", "--tls-key", tmp_path / "locked.pem"],
    }.items():
        assert cause in cli(*serve, "--tls-cert", chain, *key, status=invalid)


def test_the_mcp_client_reaches_its_namespace_over_tls(site, trust, owner, grant):
    assert site.startswith(f"https://{OTHER}:")
    owner.store("The payroll runs on Fridays.")
    with over_http(f"{site}/mcp", grant("write:notes"), verify=trust) as agent:
        agent.call("memory_store", text="The payroll tests take nine minutes.")
        found = agent.call("memory_search", query="payroll")
    assert "nine minutes" in found
    assert "Fridays" not in found


def test_tls_lets_in_neither_strangers_nor_other_sites_nor_plain_http(site, post, grant):
    token = grant("read:main")
    assert post(token, Origin=site).status_code == 200
    for url in (f"{site}/mcp", f"{site}/a2a"):
        assert post(None, url).status_code == 401
        assert post(token[:-1], url).status_code == 401
        assert post(token, url, Origin="https://example.invalid").status_code == 403
    with pytest.raises(httpx.TransportError):
        post(token, f"{site}/mcp".replace("https:", "http:"))


def test_a_locked_vault_answers_nobody_over_tls(post, grant, shared_vault, passphrase):
    token = grant("read:main")
    compartment.lock(shared_vault)
    try:
        assert [post(it).status_code for it in (token, "wrong")] == [503, 503]
    finally:
        compartment.unlock(passphrase, shared_vault)
    assert post(token).status_code == 200


def test_each_token_has_its_own_rate_limit(shared_vault, owner, grant, passphrase, post):
    busy, calm = grant("read:main"), owner.tokens.grant("calm", passphrase=passphrase).secret
    with serve_http("--rate-limit", "2", vault=shared_vault) as url:
        replies = [post(busy, url) for _ in range(3)]
        assert [reply.status_code for reply in replies] == [200, 200, 429]
        assert 0 < int(replies[-1].headers["Retry-After"]) <= 30
        assert post(calm, url).status_code == 200
        guesses = (post(f"wrong{number}", url).status_code for number in range(500))
        assert next(status for status in guesses if status != 401) == 429
        assert post(calm, url).status_code == 200


def test_requests_are_earned_back_evenly_up_to_a_minutes_worth():
    now = [0.0]
    limit = RateLimit(6, lambda: now[0])
    for now[0], earned in ((0, 6), (25, 2), (3600, 6)):
        for _ in range(earned):
            assert limit.wait("bot") == 0
            limit.spend("bot")
        assert 0 < limit.wait("bot") <= 10


def test_the_agent_card_is_public_and_asks_for_a_token(site, trust):
    card = httpx.get(f"{site}/.well-known/agent-card.json", verify=trust, trust_env=False, timeout=60).json()
    assert card["supportedInterfaces"][0]["url"] == f"{site}/a2a"
    assert card["securitySchemes"]["token"]["httpAuthSecurityScheme"]["scheme"] == "bearer"
    assert {"memory_store", "memory_search", "drift_check", "handoff_open"} < {
        s["id"] for s in card["skills"]
    }


def test_the_a2a_client_stores_searches_checks_and_hands_off_within_its_scopes(say, owner, grant):
    token = grant("write:notes")
    owner.store("The payroll runs on Fridays.")
    owner.guard.add("Never drop the payroll table.", namespace="notes", pattern="DROP TABLE")
    say(token, skill="memory_store", arguments={"text": "The payroll tests take nine minutes."})
    assert (owner.recent()[0].agent, owner.recent()[0].namespace) == ("bot", "notes")
    for found in (
        say(token, new_text_part("payroll")),
        say(token, skill="memory_search", query="payroll", k=3),
    ):
        assert "nine minutes" in found
        assert "Fridays" not in found
    assert "Never drop" in say(token, new_text_part("Drop the payroll table."), skill="drift_check")
    id = first_id(say(token, new_text_part("Speed up the payroll tests"), skill="handoff_open"))
    say(token, skill="handoff_claim", id=id)
    assert "Speed up" in say(token, skill="handoff_list")
    assert owner.handoffs.get(id).claimed_by == "bot"
    with pytest.raises(errors.InvalidParamsError, match="forbidden"):
        say(token, skill="memory_store", text="It is Monday.", namespace="main")
    owner.tokens.revoke("bot")
    with pytest.raises(A2AClientError, match="401"):
        say(token, new_text_part("payroll"))


def test_a2a_says_what_it_does_not_take(say, as_a2a_client, post, site, grant):
    token = grant("read:main")
    for data, reason in [
        ({"skill": "memory_store", "text": "It is Monday."}, "forbidden"),
        ({"skill": "memory_lock"}, "no skill named"),
        ({"text": "It is Monday."}, "names one skill"),
        ({"skill": "drift_check"}, "`text` is missing"),
    ]:
        with pytest.raises(errors.InvalidParamsError, match=reason):
            say(token, **data)
    with pytest.raises(errors.ContentTypeNotSupportedError):
        say(token, new_raw_part(b"a file"))
    with pytest.raises(errors.TaskNotFoundError):
        as_a2a_client(token, lambda client: client.get_task(types.GetTaskRequest(id="none")))
    assert post(token, f"{site}/a2a", "x" * (4 << 20)).status_code == 413
