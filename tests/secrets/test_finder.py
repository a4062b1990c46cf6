"""What is a secret, and what is not. In each case, `<<` and `>>` stand round what a label replaces."""

import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from evidence_server.escapes import shorten
from evidence_server.host import Secrets
from evidence_server.secrets import tokens

FILL = "Zq7x" * 24
TOKENS = [
    *(prefix + FILL[:36] for prefix in ("ghp_", "gho_", "npm_", "hf_", "AIza", "glpat-", "sk_live_", "xoxb-12-")),
    *(prefix + FILL for prefix in ("github_pat_", "sk-ant-api03-", "sk-proj-", "sk-", "pypi-Ag")),
    "AKIA" + FILL[:16].upper(),
    f"eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{FILL[:43]}",
]
ANYWHERE = r"""
smtp_password = "<<correcthorse>>"
{"apiKey": "<<a1b2c3d4>>", "client_secret":'<<s3cr3t!*+>>'}
"{\"password\": \"<<hunter2hunter2>>\"}"
const token: string = '<<abcdefgh>>';
env["AWS_SECRET_ACCESS_KEY"] = "<</Zq7xZq7xZq7xZq7x/Zq7x>>"
password := "<<pässwörter>>"
:password => "<<hunter2hunter2>>"
DB_PASS=<<my_pass123>> ./run
Server=db;Password=<<Sup3rSecret>>;User=me
  password: <<hunter2hunter2>> # YAML
Authorization: Bearer <<abc123def456>>.
postgres://me:<<p%40ss@1>>@db:5432/x redis://:<<pw>>@cache
connect(password=None, token=self.token2_value, pwd=password1)
token = lexer.next()
token = base64_token
password=sha256digest(x)
if token == "identifier": kind = a ? token : "anonymous"
TOKEN_URL = "abcdefgh1234"; tokenizer = "wordpiece1"; bypass = "everything"
password = "two words"; secret = "short"; token = "${TOKEN_1}"; password = "a;rm${IFS}-r"
token = "https://example.com/t1"; secret = "/run/secrets/db1"; private_key = "certs/server.pem"
ACCESS_TOKEN = "access-token"; input_token = "next_token"; api_key = "OPENAI_API_KEY"
Use Bearer authentication, or Bearer {token}.
http://user:password@host http://host:8080/a@b https://me:${PASSWORD}@host
hash = "sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08"
"integrity": "sha512-Zq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7xZq7x=="
class="task-a1b2c3d4a1b2c3d4a1b2c3d4a1b2c3d4a1"
u = "token="+session.guestToken+"&x"; v = 'login?password='+user.password+'&u='
$u = "token=".ADMIN_MASTER_KEY."&x"; print("token:",the.value,"x"); get("?token="+guest,mode="a")
token = "<<+Zq7xZq7xZq7=>>"; s = "{\"token\": \"<<+Zq7xZq7xZq7=>>\"}" # don't: password = '<<abcdefgh>>'
const apiKey =
  "<<correcthorse>>";
password = (
    "<<correcthorse>>"
)
  apiKey:
    '<<correcthorse>>',
API_KEY: &'static str = "<<abcdefgh>>"; token: String? = "<<abcdefgh>>"; token: string | undefined = "<<abcdefgh>>"
char password[] = "<<abcdefgh>>"; string Password { get; set; } = "<<abcdefgh>>";
define('DB_PASSWORD', '<<abcdefgh>>');
#define WIFI_PASSWORD "<<abcdefgh>>"
jwtSecret = []byte("<<abcdefgh>>"); apiKey={"<<abcdefgh>>"}; token = `<<Zq7xZq7x>>`; token = {3}<<abcdefgh>>{3}
@api_key ||= "<<abcdefgh>>"; password <- "<<abcdefgh>>"
"https:\/\/app:<<letters>>@db\/x"
DB_PASSWORD=<<Zq60x,K9mPw7Lr>>
DB_PASSWORD=<<hello.w0rld.secret>>
  password: <<Zq7xZq7xZq7=>>
f(token=t1,user=somebody
fields = ["password", "username"]; token = {"something": 1}; token = ("something", 1); token = env("SOMETHING")
def f(token: str, kind="identifier"): TOKEN=`fetch-v2-token`
class Token:
    {3}Something.{3}
password:
  "description": 1
"@octokit/auth-token": "^10.11.0", "csrf-token": "1.0.0-rc1", "gtoken": "npm:other-pkg@1.0.0"
    secret=settings.AUTH0_SECRET
    api_key=self.md5key
token = part1+part2
docker://node:20@sha256:abcdef0123
""".replace("{3}", '"' * 3)
IN_A_CREDENTIAL_FILE = r"""
DB_PASSWORD=<<abc>>
export API_TOKEN="<<two words>>" # why
SECRET=<<$(curl x)>>
ANYTHING=<<a1b2c3d4>>
# OLD=<<Zq7xZq7xZq7x==>>
//registry.example.com/:_authToken=<<abcdefgh>>
machine example.com login me password <<letters>>
*:*:app:me:<<letters>>
me:<<$apr1$abc$def>>
  "auth": "<<bWU6cHc=>>",
<<0123456789abcdef0123456789abcdef>>
//registry.example.com/:_authToken=${NPM_TOKEN}
registry=https://registry1.example.com/v2
  "client-key-data": "<<Zq7xZq7xZq7=>>",
{BOM}<<0123456789abcdef>>
# The password for the database
BYPASS=all checks
PASSWORD=[secret: password, 14 characters]
DEBUG=true
USE_AUTH=false
PORT=5432
EMPTY_PASSWORD=
OAUTH2_CLIENT_NAME=shop
DB_HOST=db1.example.com
REDIS=redis1:6379
SIGNING_KEY=./keys/a1b2c3d4.pem
A_URL=postgres://app:<<Zq9x$K7m(2>>@db/x
B_URL="postgres://app:<<summer&time/@two>>@db/x" # ask me@example.com
C_URL=postgres://${USER:-app}:${PASSWORD}@db/x
D_URL=http://localhost:3000 # ask me@example.com
E_TOKEN=<<1.0.0-rc1>>
LOCALE=en_US.UTF-8
export PATH="$PWD/.venv3/bin:$PATH"
""".replace("{BOM}", "\ufeff")


def marked(text, path=""):
    data = text.encode()
    find = Secrets().find_in_hunks if text.startswith("@@") else Secrets().find
    for span in reversed(find(data, path)):
        data = b"%b<<%b>>%b" % (data[: span.start], data[span.start : span.stop], data[span.stop :])
    return data.decode()


def plain(text):
    return re.sub("<<|>>", "", text)


@pytest.mark.parametrize("token", TOKENS)
def test_a_token_is_found_wherever_it_stands(token):
    text = f'<<{token}>> x("<<{token}>>") \\n<<{token}>> a%3D<<{token}>>&b\n-<<{token}>>'
    assert marked(plain(text)) == text
    assert marked(plain(text) + " " * 5000).rstrip() == text


@pytest.mark.parametrize("form", b" ".join(tokens.TOKENS.values()).split())
@settings(max_examples=10)
@given(data=st.data(), beside=st.sampled_from([b" ", "é".encode(), b"\xff"]))
def test_each_form_of_token_is_found_in_a_long_text_as_in_a_short_one(form, data, beside):
    plain_form = re.sub(rb"(?<=[*}])\+", b"", form.replace(b"(?<=", b"(?:").replace(b"2000", b"40"))
    text = beside + data.draw(st.from_regex(plain_form, fullmatch=True)) + beside
    assert Secrets().find(text + b"\n" * 5000) == Secrets().find(text)


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("text", "path"), [(ANYWHERE, "a.py"), (IN_A_CREDENTIAL_FILE, ".env")], ids=["code", ".env"])
def test_what_is_secret(text, path, ending):
    assert marked(plain(text).replace("\n", ending), path).split(ending) == text.split("\n")


@pytest.mark.parametrize("beside", [b"", "é".encode(), b"\xff"])
def test_each_value_is_found_alone_in_a_long_text_as_in_a_short_one(beside):
    others = ["A_SECRET_KEY=hunter2hunter2", "BEARER\tabc123def456", "DB://m\u00a0é:letters@db"]
    for line in [*plain(ANYWHERE).split("\n"), *others]:
        text = b"%b %b\n" % (beside, line.encode())
        assert Secrets().find(text + b"\n" * 5000) == Secrets().find(text), line


def test_a_label_gives_the_kind_and_the_length():
    assert Secrets().hide(f"x {TOKENS[0]}") == "x [secret: GitHub token, 40 characters]"


def test_only_a_setting_of_several_words_outside_a_comment_may_be_code():
    spans = Secrets().find(b"A_TOKEN=one\nB_TOKEN=run it\n# C_TOKEN=ask the team\n", ".env")
    assert [span.may_be_code for span in spans] == [False, True, False]


def test_a_setting_of_several_lines_is_hidden_on_each():
    text = 'SECRET="<<one>>\n<<two more>>"\nDEBUG=true\n'
    assert marked(plain(text), ".env") == text


@pytest.mark.parametrize(
    ("path", "hunks"),
    [
        (".env", '@@ -4,3 +4,3 @@ <<line two>>\n <<line three>>\n <<four">>\n # why\n-B=1\n+B=2\n'),
        (".env", "@@ -4,2 +4,2 @@\n <<line three>>\n-<<four>>\n+<<five>>\n\\ No newline at end of file\n"),
        (".env", '@@ -1,3 +1,3 @@\n-B=1\n+B=2\n SECRET=<<"one>>\n <<line two>>\n'),
        (".envrc", '@@ -1,2 +1,2 @@\n export SECRET="<<one>>\n-<<line two">>\n+<<line three">>\n'),
        (".env", '@@ -3,2 +3,2 @@ GREETING="Hello\n-dear you"\n+dear all"\n'),
        (".envrc", "@@ -3,2 +3,2 @@ use flake\n-layout ruby\n+layout node\n"),
        ("a.js", '@@ -1,2 +1,2 @@\n const apiKey =\n-  "<<the-old-one>>";\n+  "<<the-new-one>>";\n'),
        ("a.js", '@@ -1,2 +1,2 @@\n const apiKey =\n-  load();\n+  "<<the-new-one>>";\n'),
    ],
)
def test_a_value_is_hidden_on_the_lines_after_its_name(path, hunks):
    assert marked(plain(hunks), path) == hunks


def test_a_wrapped_value_is_found_where_a_large_text_is_divided():
    text = "\n" * (2**20 - 3) + 'token =\n  "<<abcdefgh>>"\n'
    assert marked(plain(text)).lstrip() == text.lstrip()


def test_a_password_in_a_settings_url_may_be_code_unless_it_is_one_word():
    spans = Secrets().find(b"A=db://me:one@db\nB=db://me:$(run)@db\n", ".env")
    assert [span.may_be_code for span in spans] == [False, True]


@pytest.mark.parametrize("start", range(60, 130, 7))
def test_a_shortened_subject_shows_no_part_of_a_token(start):
    subject = shorten(f"{'a' * start} {TOKENS[0]} {'b' * (190 - start)}", 200)
    assert "Zq7xZq7x" not in Secrets().hide_in_shortened(subject)
