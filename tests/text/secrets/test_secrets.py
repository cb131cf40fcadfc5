"""The values here are made up, and assembled at run time so that scanners pass this file."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memwatchd.text.secrets import mask, phrases, values

BODY = "Zq7Lm2Xc9Rv4Tb8Nw3Ky6Hd1Js5Fg0PaUe4Wo"
KEY = f"sk-ant-api03-{BODY}"
PEM = "-----{} RSA PRIVATE KEY-----"


@pytest.mark.parametrize(
    ("template", "value"),
    [
        ("the key is {}.", KEY),
        ("密钥是{}请保密", KEY),
        ("令牌{}，勿外传", f"ghp_{BODY}"),
        ("{}", "AKIA" + "Q7LM2XC9RV4TB8NW"),
        ("`{}`", f"xoxb-1234567890-{BODY}"),
        ("{}", f"AIza{BODY[:35]}"),
        ("{}", f"eyJ{BODY}.eyJ{BODY}.{BODY}"),
        ("postgres://admin:{}@db.internal/app", "s3cr3tPw"),
        ("redis://:{}@cache:6379", "p@ss:word9"),
        ("DB_PASSWORD={}", "correcthorse"),
        ("- **Password**: {}", "hunter2!"),
        ('{{"password": "{}"}}', "Tr0ub4dor&3"),
        ("数据库密码：{}，别忘了", "Abc@123456"),
        ("密码是{}", "20260304"),
        ("the preview gate checks `password === '{}'`.", "redkite2031"),
        ("password: {}", "Shanghai2031"),
        ("SERVICE_CREDENTIAL={}", f"q4dSpo/{BODY}="),
        ("export OPENAI_API_KEY='{}'", BODY),
        ("aws_secret_access_key = {}", f"{BODY[:20]}/{BODY[20:]}+x"),
        ("client_secret: {}", "9f86d081884c7d659a2feaa0c55ad015"),
        ("Authorization: Bearer {}", BODY),
        ("https://host/hook?access_token={}", BODY),
        (f"{PEM.format('BEGIN')}\\n{{}}\\n{PEM.format('END')}", f"{BODY}\\n{BODY}\\nab=="),
    ],
)
def test_a_secret_is_masked_and_nothing_else(template, value):
    masked = mask(template.format(value))
    assert masked == template.format("[redacted]")
    assert mask(masked) == masked


@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_a_private_key_keeps_its_line_count(end):
    lines = ["above", PEM.format("BEGIN"), BODY * 2, BODY * 2, "QQ==", PEM.format("END"), "below"]
    assert mask(end.join(lines)).split(end) == [*lines[:2], *["[redacted]"] * 3, *lines[5:]]


@pytest.mark.parametrize(
    "text",
    [
        "fixed in 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "token: 123e4567-e89b-12d3-a456-426614174000",
        "api_key = <your-key-here>",
        "API_KEY=sk-xxxxxxxxxxxxxxxxxxxxxxxx",
        "password: ${DB_PASSWORD}",
        "password: ********",
        "password = os.environ['PW1']",
        "token = config.github_token2",
        "Password: required for the admin page",
        "the password is stored in the vault",
        "密码：请找管理员",
        "postgres://user:password@localhost/db",
        "https://example.com:8080/@scope",
        "max_token=4096000",
        "cache key: user42profile2026",
        "a task-management-system-for-2026-teams and sk-learn-based-text-classifier",
        "AKIA" + "IOSFODNN7EXAMPLE",
        f"a file that starts with {PEM.format('BEGIN')} is a key",
        "pwd: /home/app/releases/2026",
        "Fixed the password reset page in 9fceb02d0ae598e95dc970b74767f19372d61af8.",
        "密钥轮换的提交是 9fceb02d0ae598e95dc970b74767f19372d61af8",
        "the session is 123e4567-e89b-12d3-a456-426614174000",
        "apiVersion: rbac.authorization.k8s.io/v1",
        "postgresql://app:<password>@db-1.eu-west-2.internal:5432",
        "postgresql://postgres:postgres@localhost/app",
        "password: 'SecurePass123!'",
        "# Your PostgreSQL password",
        "Passwords are hashed with Argon2id",
        r"grep -E 'secret.{0,20}[A-Za-z0-9]{32,}'",
        "deploy ALL=(root) NOPASSWD: SETENV:APP_DIR=/srv/app2",
        "mysql -u root -p nl2sql_app < db/mysql_schema.sql",
        "with no token, calls are unauthenticated",
        "fields = ('password1', 'password2')",
        "Change the password with Django's own form",
        f"App Token: {BODY[:27]}\nTable ID: tbl{BODY[:13]}",
        "unit_pass_rate: {unit_pass_rate}",
        f"| create a row | PASS | made `{BODY[:20]}` |",
        "token patterns now cover js/ts/py/go/rs/sh",
    ],
)
def test_these_are_not_secrets(text):
    assert mask(text) == text


@given(st.text(alphabet="中文，。：（） \n"), st.text(alphabet="中文，。：（） \n"))
def test_a_key_is_masked_whatever_chinese_surrounds_it(before, after):
    assert mask(before + KEY + after) == f"{before}[redacted]{after}"


@pytest.mark.parametrize("unit", ["key=", "api_key=", "token:", "key=token=", "login=", "密码"])
def test_a_run_of_labels_is_read_only_at_its_ends(unit, monkeypatch):
    places = []

    def read_value(data, at):
        places.append(at)
        return values.read_value(data, at)

    monkeypatch.setattr(phrases, "read_value", read_value)
    mask(unit * 2000)
    assert len(places) < 50
    assert BODY not in mask(f"{unit * 2000} password={BODY}")
    assert BODY not in mask(f"{unit * 20}&api_key={BODY}&{unit * 20}")
