import time

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from compartment.text.secrets import mask_secrets, without_private, without_secrets_or_recalls

RANDOM = "q7Zt" + "4Kp9Xw2Lm8Rv5Nc3Hy6Bd1Fg0JsAeUoi"
PLACES = [
    "API_TOKEN=%s",
    "export DB_PASSWORD='%s' && make",
    "STRIPE_KEY=%s\nPORT=80",
    "PGPASSWORD=%s psql",
    "AWS_SECRET_ACCESS_KEY = %s",
    '{"apiKey": "%s", "port": 80}',
    '{\\"password\\": \\"%s\\"}',
    "db:\n  password: %s\n  port: 80",
    'token: str = "%s"',
    "login --password %s --verbose",
    "login --api-key=%s",
    "curl -H 'Authorization: Bearer %s' localhost",
    "Authorization: Basic %s",
    "Cookie: sessionid=%s; theme=dark",
    "X-Api-Key: %s",
    "postgres://app:%s@db.example/main",
    "redis://:%s@db.example",
    "https://example.com/a?access_token=%s&page=2",
    "https://example.com/a?page=2&token=%s",
    "curl -u dana:%s localhost",
    "mysql -u root -p%s main",
    "<password>%s</password>",
    "My password is %s.",
    "The token for the staging server is %s, keep it.",
    "Note: the password is: %s",
    "пароль: %s",
    "我的密码是%s。",
    "redis-cli -h cache -a %s ping",
]


@pytest.mark.parametrize("place", PLACES)
def test_a_credential_is_masked_and_its_surroundings_kept(place):
    assert mask_secrets(place % RANDOM) == place % "[masked]"


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("my password is %s", "swordfish"),
        ("The db password is %s", "swordfish"),
        ("redis-cli -a %s", "swordfish"),
        ("my wifi password is %s", "sunshine"),
        ("password: %s", "swordfish"),
        ("password: %s", "correct horse battery staple"),
        ('the passphrase is "%s"', "correct horse battery"),
        ("PASSWORD=%s", "running"),
        ("PASSWORD=%s", "<3you&me"),
        ("PASSWORD=%s", "pass(word1"),
        ("my PIN is %s", "4821"),
        ("postgres://app:%s@db.example/main", "p@ss"),
    ],
)
def test_weak_and_odd_passwords_are_masked_too(place, secret):
    assert mask_secrets(place % secret) == place % "[masked]"


@pytest.mark.parametrize(
    "token",
    [
        *(
            prefix + RANDOM
            for prefix in ("ghp_", "github_pat_", "sk-", "sk-ant-api03-", "sk_live_", "xoxb-1-", "AIza")
        ),
        f"m0-{RANDOM}",
        f"sk-{RANDOM}.{RANDOM[:12]}",
        f"newvendor_{RANDOM}",
        "AKIA" + RANDOM[:16].upper(),
        f"eyJ{RANDOM}.eyJ{RANDOM}.{RANDOM}",
        "-----BEGIN RSA PRIVATE" + f" KEY-----\n{RANDOM}\nab==\n-----END RSA PRIVATE KEY-----",
        "-----BEGIN PRIVATE" + f" KEY-----\n{RANDOM}\n{RANDOM}",
    ],
    ids=lambda token: token[:12],
)
def test_a_token_of_a_known_form_is_masked_anywhere(token):
    assert mask_secrets(f"try {token} again") == "try [masked] again"


@pytest.mark.parametrize(
    "text",
    [
        "API keys are stored in the team wiki.",
        "We pin: 3.11.4",
        "max_token=4096",
        "PARTITION_KEY=customer_id",
        "The client is built with apiKey: import.meta.env.PUBLIC_WEATHER_KEY, so set that first.",
        "Fixed in 7c41e0a9d2b84f6e1a3c5d7e9f0b2a4c6d8e0f1a.",
        "The id is 123e4567-e89b-12d3-a456-426614174000.",
        "The token is invalid, and my password is stored in the keychain.",
        "My password is too short.",
        "The secret is patience.",
        "The token is 40 characters long.",
        "The API key is OPENAI_API_KEY.",
        "Bearer authentication is required.",
        "max_tokens=4096 tokenizer=bert PWD=/home/dana",
        "API_TOKEN=$API_TOKEN PASSWORD=${DB_PASSWORD} SECRET=<your secret>",
        "PASSWORD_FILE=/run/secrets/db",
        'token = os.environ["TOKEN"]',
        "token = read_token()",
        "def login(password: str) -> None:",
        "if password == other:",
        "First pass: rename the files.",
        "Tests pass: 42",
        "Reset the password: open the settings page.",
        "Pass --password to the command.",
        "https://example.com:8443/a@b and git@example.com:team/repo.git",
        "sk-learn-is-not-the-name-of-the-package",
        "密码是保存在钥匙串里的。",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert mask_secrets(text) == text


PARTS = [
    "password",
    "my ",
    "TOKEN",
    "=",
    ": ",
    " is ",
    '"',
    "'",
    " ",
    "\n",
    "://",
    "@",
    "a",
    "Bearer ",
    RANDOM,
    "--",
    "&",
]


@settings(max_examples=200, deadline=None, database=None)
@given(st.lists(st.sampled_from(PARTS), max_size=12).map("".join))
def test_masking_twice_changes_nothing_more(text):
    masked = mask_secrets(text)
    assert mask_secrets(masked) == masked


@settings(max_examples=60, deadline=None, database=None)
@given(st.lists(st.sampled_from(PLACES), min_size=1, max_size=4), st.sampled_from([" ", "\n", "\r\n"]))
def test_no_credential_survives_beside_others(places, gap):
    assert RANDOM not in mask_secrets(gap.join(place % RANDOM for place in places))


@pytest.mark.parametrize(
    ("text", "left"),
    [
        ("Draft the letter. <private>I am leaving in June.</private>", "Draft the letter. "),
        ("a <PRIVATE>b\n\nc</Private> d <private>e</private> f", "a  d  f"),
        ("a <private>b <private>c</private> d</private> e", "a  e"),
        ('a <private reason="health">b</private> c', "a  c"),
        ("a <private>b, and I forgot to close it", "a "),
        ("a `<private>`b</private> c", "a ` c"),
        ("Put it after `<private>` to hide it.", "Put it after `<private>` to hide it."),
        ("ssh -i <private-key> and <private key> host", "ssh -i <private-key> and <private key> host"),
    ],
)
def test_what_is_marked_private_is_dropped(text, left):
    assert without_private(text) == left


@pytest.mark.parametrize(
    "unit",
    [
        "password=",
        "token ",
        "a_",
        "a-b/",
        "mysql ",
        "<private>",
        "key='",
        "a.",
        "password is ",
        "aA1",
        "echo ",
    ],
)
def test_a_long_monotonous_text_is_read_in_linear_time(unit):
    start = time.process_time()
    without_secrets_or_recalls(unit * (100_000 // len(unit)) + "</private>")
    assert time.process_time() - start < 5


def test_a_password_with_a_dot_is_not_taken_for_an_attribute():
    assert mask_secrets("password=hunter2.xyz9") == "password=[masked]"
    assert mask_secrets("password: john.doe99") == "password: [masked]"
    assert mask_secrets("password = form.password2") == "password = form.password2"
