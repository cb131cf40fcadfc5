"""Seeded random values, all made up, in the shapes that notes give them."""

import random
import uuid
from string import ascii_letters, ascii_lowercase, ascii_uppercase, digits

import pytest

from memwatchd.text.secrets import mask

ALPHANUMERIC = ascii_letters + digits
FLOOR = 0.99
ROUNDS = 40

PASSWORD_SHAPES = {
    "assignments": [
        "DB_PASSWORD={}",
        'export PGPASSWORD="{}"',
        "MYSQL_PWD='{}' mysql shop",
        "SMTP_PASS={}",
        "ROOTPW={}",
        "- **Password**: {}",
        "- **Password:** `{}`",
        '{{"user": "app", "dbPassword": "{}"}}',
        "spring.datasource.password={}",
        "the gate checks `password === '{}'`.",
        "$config['password'] = '{}';",
        "'password' => '{}',",
        "Server=db;User Id=sa;Password={};Encrypt=true",
        "<password>{}</password>",
        'os.environ.setdefault("ADMIN_PASSWORD", "{}")',
        "password:\n  {}",
        "Root password:\n```\n{}\n```",
        "- name: DB_PASSWORD\n  value: {}",
        "user: admin, pass: {}",
        "ADMIN_PASSWORD_PROD={}",
        "redis://:{}@cache:6379/0",
        "postgres://app:{}@db.internal/shop",
    ],
    "English": [
        "The password for prod is {}",
        "The password for the staging database on db-01 is `{}`.",
        "Changed the root password to {} yesterday.",
        "Log in as admin with password {} and open the dashboard.",
        "The wifi passphrase was '{}' until Monday.",
        "Password (staging): {}",
        "We rotated the password, and it is now {}.",
        "Use {} as the password.",
        "`{}` is the admin password.",
        "Login: admin / {}",
        "Test credentials: qa@shop.test / `{}`",
        "Grafana pw is {}",
        "Database password confirmed: `{}`",
        "The sudo password here is {}",
        "the password, `{}`, is shared by the team",
        "The master password, which was set in May, is {}",
        "RDP user Administrator pass {}",
        "Use admin / {} to log in",
        "Sign in with qa@shop.test and {}",
        "Basic auth for the preview site is preview:{}",
    ],
    "Chinese": [
        "数据库密码：{}，别忘了",
        "生产库的密码是{}。",
        "密码已经改成了 `{}`",
        "root 密码 {}",
        "测试环境的登录口令为“{}”",
        "密码（测试环境）：{}",
        "密码重置过了，新的是 {}",
        "用 {} 作为密码",
        "账号密码：admin / {}",
        "後台密碼是「{}」",
        "生产库的密码，上周换成了 {}",
        "连接时密码填 {}",
        "用户名admin密码{}登录",
    ],
    "tables": [
        "| Password | {} |",
        "| `DB_PASSWORD` | `{}` | production |",
        "| Host | User | Password |\n|---|---|---|\n| a | b | - |\n| db | app | {} |",
        "| 环境 | 密码 | 备注 |\n| :-- | :-- | :-- |\n| 测试 | `{}` | 每月更换 |",
    ],
    "commands": [
        "mysql -uroot -p{} shop",
        "`mysqldump -h db -u app -p'{}' shop`",
        "sshpass -p '{}' ssh deploy@host",
        "curl -u admin:{} https://ci.internal/",
        "curl -s \\\n  --user 'admin:{}' https://ci.internal/",
        "redis-cli -h cache -a {} ping",
        "docker login -u ci -p {} registry.internal",
        "mongosh --username app --password {}",
        "sqlcmd -S db -U sa -P '{}'",
        "CREATE USER app IDENTIFIED BY '{}';",
        "ALTER ROLE app WITH PASSWORD '{}';",
        "echo '{}' | sudo -S reboot",
        "echo 'root:{}' | chpasswd",
        'ConvertTo-SecureString "{}" -AsPlainText',
        "machine api.internal login ci password {}",
    ],
}
KEY_SHAPES = {
    "assignments": [
        "ACME_API_KEY={}",
        "GROQ_KEY={}",
        "APP_KEY=base64:{}",
        "SECRET_KEY_BASE={}",
        "SECRET_KEY = '{}'",
        'const apiKey = "{}";',
        "client_secret: {}",
        "//registry.internal/:_authToken={}",
        "https://api.internal/v1?access_token={}&page=2",
        "https://maps.internal/v1?key={}",
        "Authorization: Token {}",
        "Authorization: Basic {}",
        "X-Api-Key: {}",
    ],
    "English": [
        "The API key for the billing service is {}.",
        "New deploy token: `{}`",
        "Rotated the webhook secret to {} on Monday",
        "Use `{}` as the API key.",
        "the token is {}",
        "Cloudflare API token (DNS edit) {}",
    ],
    "Chinese": [
        "接口密钥是{}，不要外传",
        "访问令牌：`{}`",
        "高德的 API key 换成了 {}",
        "飞书 App Secret 为 {}。",
    ],
    "tables": ["| API key | {} |", "| Service | Token |\n|---|---|\n| billing | `{}` |"],
    "commands": [
        "vercel deploy --token {}",
        "tool --api-key={} run",
        "curl -H 'Authorization: Bearer {}' https://api.internal/",
        "ngrok config add-authtoken {}",
        'gh secret set DEPLOY --body "{}"',
        "ENV SERVICE_TOKEN {}",
        "echo {} | gh auth login --with-token",
        "vault login {}",
    ],
}


def draw(rng, alphabet, shortest, longest):
    return "".join(rng.choices(alphabet, k=rng.randint(shortest, longest)))


def password(rng):
    word = rng.choice(["bluefinch", "Harbour", "Maple", "Shanghai", "tiangong", "Winter"])
    return rng.choice(
        [
            draw(rng, ALPHANUMERIC, 10, 24),
            draw(rng, ALPHANUMERIC + "!@#$%^&*-_+", 12, 24),
            draw(rng, ascii_lowercase + digits, 12, 20),
            word + draw(rng, "@#_", 0, 1) + draw(rng, digits, 3, 6) + draw(rng, "!", 0, 1),
        ]
    )


def key(rng):
    return rng.choice(
        [
            draw(rng, ALPHANUMERIC, 20, 64),
            draw(rng, ALPHANUMERIC + "-_", 24, 300),
            draw(rng, ALPHANUMERIC + "+/", 40, 86) + "==",
            draw(rng, ascii_uppercase + digits, 20, 32),
            rng.randbytes(rng.choice([16, 20, 32])).hex(),
        ]
    )


def leaks(shape, value):
    masked = mask(shape.format(value))
    return any(value[at : at + 6] in masked for at in range(len(value) - 5))


@pytest.mark.parametrize("kind", PASSWORD_SHAPES)
@pytest.mark.parametrize(("shapes", "make"), [(PASSWORD_SHAPES, password), (KEY_SHAPES, key)])
def test_random_values_are_masked(kind, shapes, make):
    rng = random.Random(kind)
    cases = [(shape, make(rng)) for shape in shapes[kind] for _ in range(ROUNDS)]
    missed = [shape.format(value) for shape, value in cases if leaks(shape, value)]
    assert len(missed) <= (1 - FLOOR) * len(cases), missed


@pytest.mark.parametrize("shape", ["HEROKU_API_KEY={}", "the client secret is {}", "NPM_TOKEN: {}"])
def test_a_uuid_is_a_secret_under_a_telling_name(shape):
    assert not leaks(shape, str(uuid.UUID(int=random.Random(shape).getrandbits(128))))


@pytest.mark.parametrize(
    "text",
    [
        "Both password inputs have an Open/CloseIcon button",
        "It fixes two authorization misconfigurations",
        'The script sets `SHOP_KEY="\\${SHOP_API_KEY:-}"`',
        "Run `secrets set MAIL_API_KEY=<key>` first",
        "Child session key: `job:main:7d1f0c52-93ab-4e61-8c20-5b7e4a9d3f16`",
        '{"file_key":"file_v3_7d1f0c52-93ab-4e61-8c20-5b7e4a9d3f16"}',
        "function getSecret(): Uint8Array {",
        "const token = getCsrfToken();",
        "This closes LOGIN-01 / LOGIN-02",
        "Second pass: B731204 went through",
        "POSTGRES_PASSWORD=postgres",
        "| `R2_SECRET_KEY` | `r2SecretKey` |",
        "Rows are identified by `tenantId:orderId:invoiceId`",
    ],
)
def test_names_ids_and_references_near_a_label_are_left(text):
    assert mask(text) == text
