"""Secrets are blanked in every form in which programs print them, and ordinary words are not."""

import base64
import json
from urllib.parse import quote

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from router_mcp.config import redaction
from router_mcp.config.redaction import HIDDEN, redact, remember, remember_arguments

BASIC = base64.b64encode(b"admin:opensesame").decode()


@pytest.fixture(autouse=True)
def _forget(monkeypatch):
    monkeypatch.setattr(redaction, "_secrets", ())


@pytest.mark.parametrize(
    ("name", "value", "secret"),
    [
        ("DB_PASS", "opensesame", "opensesame"),
        ("PGPASSWORD", "abcd", "abcd"),
        ("apiKey", "opensesame", "opensesame"),
        ("ANYTHING", "a8f3k2m9q7", "a8f3k2m9q7"),
        ("ANYTHING", "sk-live-abcdefgh", "sk-live-abcdefgh"),
        ("Authorization", "Bearer opensesame", "opensesame"),
        ("Authorization", f"Basic {BASIC}", "opensesame"),
        ("Cookie", "theme=dark; sid=a8f3k2m9q7", "a8f3k2m9q7"),
        ("SETTINGS", '{"db": [{"password": "opensesame"}]}', "opensesame"),
        ("SETTINGS", json.dumps({"inner": json.dumps({"id": "a8f3k2m9q7"})}), "a8f3k2m9q7"),
        (
            "ACCOUNT",
            json.dumps({"private_key": "-----BEGIN-----\nMIIEvQIBADANBg9k\n-----END-----"}),
            "MIIEvQIBADANBg9k",
        ),
        ("DATABASE", "Server=db;User Id=sa;Password=open sesame;", "open sesame"),
        ("DATABASE", "host=db password=opensesame port=5432", "opensesame"),
        ("DATABASE_URL", "postgres://me:p%40ss@word@db/shop", "p@ss@word"),
        ("HTTPS_PROXY", "http://admin:opensesame@proxy:3128", BASIC),
        ("SENTRY", "https://a8f3k2m9q7@errors.example/1", "a8f3k2m9q7"),
        ("HOOK", "https://chat.example/services/a8f3k2m9q7a8f3k2m9q7", "a8f3k2m9q7a8f3k2m9q7"),
        ("BASE", "https://api.example/?format=markdown&key=opensesame", "opensesame"),
    ],
)
def test_a_secret_is_found_in_a_value(name, value, secret):
    remember(value, name)
    assert redact(f"bad: {secret}.") == f"bad: {HIDDEN}."


@pytest.mark.parametrize(
    "arguments",
    [
        ["--api-key", "opensesame"],
        ["--token=opensesame"],
        ["-e", "DB_PASSWORD=opensesame"],
        ["-H", "Authorization: Bearer opensesame"],
        ["--config", '{"apiKey": "opensesame"}'],
        ['--config={"apiKey": "opensesame"}'],
        ["postgres://me:opensesame@db/shop"],
    ],
)
def test_a_secret_is_found_in_arguments(arguments):
    remember_arguments(arguments)
    assert redact("bad: opensesame") == f"bad: {HIDDEN}"


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("NODE_ENV", "production"),
        ("AWS_REGION", "eu-central-1"),
        ("TZ", "America/New_York"),
        ("MODEL", "gpt-4o-mini"),
        ("HOST", "192.168.10.20"),
        ("Accept", "application/json"),
        ("GIT_AUTHOR_NAME", "Marie Curie"),
        ("AUTH_MODE", "interactive"),
        ("USE_AUTH", "false"),
        ("MAX_TOKENS", "4096"),
        ("KEYBOARD", "colemak"),
        ("TOKEN_FILE", "/run/secrets/a8f3k2m9q7"),
        ("API_URL", "https://api.example/v2?format=markdown"),
    ],
)
def test_an_ordinary_value_stays(name, value):
    remember(value, name)
    assert redact(f"using {value}") == f"using {value}"


def test_ordinary_arguments_stay():
    arguments = ["--no-auth", "server.js", "--key-file", "id.pem", "--token", "--verbose", "pkg@2026.8.31"]
    remember_arguments(arguments)
    assert redact(" ".join(arguments)) == " ".join(arguments)


def test_a_short_password_is_not_blanked_inside_other_words():
    remember("test", "PASSWORD")
    assert redact(r"the latest tests: test, 'a\ntest'") == rf"the latest tests: {HIDDEN}, 'a\n{HIDDEN}'"


def test_credentials_that_no_config_holds_are_known_by_their_place():
    said = "via socks5://me:opensesame@proxy with Bearer a8f3k2m9q7a8f3k2m9q7; Bearer authentication failed"
    assert redact(said) == f"via socks5://me:{HIDDEN}@proxy with Bearer {HIDDEN}; Bearer authentication failed"


@settings(derandomize=True, max_examples=150, deadline=None, database=None)
@given(st.text("\"'\\/ <&%é😀\n:=@{x", max_size=8))
def test_no_escaping_hides_a_secret_from_us(middle):
    redaction._secrets = ()
    remember(secret := f"Q7Q{middle}Z9Z", "PASSWORD")
    for printed in (secret, repr(secret), json.dumps(secret), json.dumps(json.dumps(secret)), quote(secret)):
        assert not {"Q", "Z"} & set(redact(printed))
