"""What keeps the page private. Every request goes to the server that the test has started."""

import re
import socket
from http.client import HTTPConnection
from io import BytesIO
from pathlib import Path
from urllib.parse import urlsplit

import pytest

from evodedup.ui.job import Job
from evodedup.ui.server import MOST_UPLOADED, application, guard

OWN = "http://127.0.0.1:8000"


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    app = application(None, None)
    guard(app, 8000, "secret", ["once"])
    app.config["SERVER_NAME"] = OWN.removeprefix("http://")
    return app.test_client()


def test_the_address_has_a_token_and_a_large_upload_is_refused_unread(serve):
    address = serve()[1]
    assert re.fullmatch(r"http://127\.0\.0\.1:\d+/\?token=[\w-]{43}", address)
    url = urlsplit(address)

    def reply(method, path, **headers):
        connection = HTTPConnection(url.netloc, timeout=30)
        connection.request(method, path, headers=headers)
        with connection.getresponse() as response:
            found = response.status, response.read(response.length).decode()
        connection.close()
        return found

    assert reply("GET", "/")[0] == 403
    assert reply("GET", f"/?{url.query}")[0] == 200
    promised = {"Content-Length": str(MOST_UPLOADED + 1), "Content-Type": "multipart/form-data; boundary=x"}
    status, page = reply("POST", f"/open?{url.query}", **promised)  # no byte of it is ever sent
    assert status == 413
    assert 'role="alert">That is more than 200 MB' in page


def test_every_address_needs_the_token(client):
    for rule in client.application.url_map.iter_rules():
        for method in rule.methods:
            path = re.sub("<.*>", "clusters", rule.rule)
            assert {client.open(path + query, method=method).status_code for query in ("", "?token=é")} == {403}


def test_the_token_becomes_a_cookie_that_other_pages_cannot_use(client):
    reply = client.get("/?token=secret")
    assert "HttpOnly; Path=/; SameSite=Strict" in reply.headers["Set-Cookie"]
    assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
    assert "unsafe" not in reply.headers["Content-Security-Policy"]
    assert client.get("/", headers={"Origin": OWN}).status_code == 200
    for origin in ("http://127.0.0.1:8001", "https://example.org", "null"):
        assert client.post("/open", headers={"Origin": origin}).status_code == 403
    assert client.get("/?token=secret", headers={"Host": "example.org:8000"}).status_code == 403


def test_the_token_on_the_browsers_command_line_works_once(client):
    assert [client.application.test_client().get("/?token=once").status_code for _ in range(2)] == [200, 403]


@pytest.mark.parametrize("name", ["../../list.csv", "/list.csv", "..\\list.csv", "..", "-o.csv", "名" * 300 + ".csv"])
def test_the_name_of_an_upload_is_no_path(client, tmp_path, name):
    assert client.post("/open?token=secret", data={"tables": (BytesIO(b"a\n1\n"), name)}).status_code == 303
    (saved,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert saved.relative_to(tmp_path).match("evodedup-work/*/table-1/*")
    assert saved.parents[1].stat().st_mode & 0o077 == 0


def test_the_same_upload_finds_its_decisions_and_other_ids_do_not(client):
    first = Job.of_uploads([("list.csv", b"a\n1\n")], None)
    first.configure({"ignore": ["a"]})
    again = Job.of_uploads([("list.csv", b"a\n1\n")], None)
    assert (again.options, again.file("answers")) == ({"ignore": ["a"]}, first.file("answers"))
    assert Job.of_uploads([("list.csv", b"a\n2\n")], None).file("answers") != first.file("answers")
    again.configure({"id": "a"})
    assert again.file("answers") != first.file("answers")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [("a.csv b.csv c.csv", "one table or two"), ("-", "standard input"), ("--model none.json", "none.json")],
)
def test_what_cannot_work_is_refused_at_the_start(cli, tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = cli(f"ui --no-browser {arguments}")
    assert (done.code, message in done.err, list(Path().iterdir())) == (2, True, [])


def test_a_port_in_use_is_named(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        assert f"Port {port} cannot be used" in cli(f"ui --no-browser --port {port}").err
