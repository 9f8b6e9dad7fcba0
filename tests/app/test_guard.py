"""Who may reach the page, what it accepts, and what it leaves behind."""

import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

import psutil
import pytest
from werkzeug.test import Client

from bayeslcr.app import command, server
from bayeslcr.app.guard import Guard
from bayeslcr.app.workspace import Workspace
from bayeslcr.cli import main

HOME = "http://localhost"
ROWS = b"q1,q2,q3\n" + b"yes,no,yes\nno,no,yes\nno,yes,no\n" * 10


@pytest.fixture
def page(tmp_path, monkeypatch):
    monkeypatch.setattr(Workspace, "prepare_worker", lambda self: None)
    monkeypatch.setattr(server, "MAX_UPLOAD_BYTES", 10_000)
    with Workspace(tmp_path) as workspace:
        guard = Guard(server.make_application(workspace))
        client = Client(guard)
        client.guard, client.workspace, client.root = guard, workspace, f"{HOME}/{guard.token}"
        yield client


def upload(page, name, content, follow_redirects=True, **options):
    data = {"file": (io.BytesIO(content), name)}
    return page.post(f"{page.root}/files", data=data, follow_redirects=follow_redirects, **options)


def test_only_the_token_opens_it(page):
    assert page.get(f"{page.root}/").status_code == 200
    for path in ("/", "/static/page.js", "/files/1/columns", f"/{page.guard.token[:-1]}/", "/é/"):
        refused = page.get(HOME + path)
        assert refused.status_code == 403 and page.guard.token not in refused.text


def test_the_key_that_starts_the_browser_works_once(page):
    address = f"{HOME}/{page.guard.key}"
    assert page.get(address).location == f"/{page.guard.token}/"
    assert page.get(address).status_code == 403


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "example.org"},
        {"Host": "127.0.0.1.example.org:8000"},
        {"Origin": "http://example.org"},
        {"Origin": "http://localhost:9000"},
        {"Origin": "null"},
    ],
)
def test_other_hosts_and_origins_are_refused_even_with_the_token(page, headers):
    assert upload(page, "a.csv", ROWS, headers=headers).status_code == 403
    assert not page.workspace.files
    assert upload(page, "a.csv", ROWS, False, headers={"Origin": HOME}).status_code == 303


def test_a_file_over_the_limit_is_refused_and_the_others_stay(page):
    upload(page, "small.csv", ROWS)
    refused = upload(page, "large.csv", ROWS * 100)
    assert refused.status_code == 413 and "over the limit" in refused.text
    assert [file.path.name for file in page.workspace.files] == ["small.csv"]


@pytest.mark.parametrize(
    "name", ["../../up.csv", "..\\up.csv", "--force.csv", "$(x) `y` %z%.csv", "调查" * 99 + ".csv"]
)
def test_any_name_stays_in_the_folder_and_can_be_read(page, tmp_path, name):
    assert "30 rows and 3 columns" in upload(page, name, ROWS).text
    (path,) = (path for path in tmp_path.rglob("*") if path.is_file())
    assert path.parent == tmp_path / "file-1" and not re.search(r"^-|[$`%]", path.name)


def test_users_text_stays_text_and_nothing_is_cached(page):
    marked = ROWS.replace(b"q1", b"<script>q1").replace(b"yes", b"<img src=x>\x1b")
    upload(page, "a.csv", marked)
    for screen in ("columns", "study"):
        reply = page.get(f"{page.root}/files/1/{screen}")
        assert "&lt;script&gt;q1" in reply.text
        assert not re.search("<script>|<img|\x1b", reply.text)
        assert "default-src 'none'" in reply.headers["Content-Security-Policy"]
        assert reply.headers["Cache-Control"] == "no-store"


def test_a_file_that_cannot_be_read_says_why_without_the_copys_path(page, tmp_path):
    reply = upload(page, "empty.csv", b"")
    assert "&#39;empty.csv&#39; is empty" in reply.text and str(tmp_path) not in reply.text


def test_without_the_extra_the_command_says_how_to_get_it(monkeypatch, capsys):
    monkeypatch.setattr(command, "find_spec", lambda name: None)
    assert main(["app"]) == 2
    assert 'pip install ".[app]"' in capsys.readouterr().err


def started(folder, data):
    process = subprocess.Popen(
        [sys.executable, "-m", "bayeslcr", "app", data, "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(folder)},
    )
    return process, process.stdout.readline().split()[-1]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_it_listens_on_loopback_and_leaves_nothing_even_after_a_kill(tmp_path):
    (data := tmp_path / "mine.csv").write_bytes(ROWS)
    (folder := tmp_path / "temporary").mkdir()
    killed, address = started(folder, data)
    build_opener(ProxyHandler({})).open(f"{address}files/1/study").close()
    watched = psutil.Process(killed.pid)
    sockets = [it.laddr.ip for it in watched.net_connections() if it.status == "LISTEN"]
    (copy,), children = folder.rglob("mine.csv"), watched.children()
    assert sockets == ["127.0.0.1"] and children
    assert Path(copy).parents[1].stat().st_mode & 0o077 == 0
    killed.kill()
    killed.communicate()  # This ends only when its workers, which share its output, have.

    process, _ = started(folder, data)
    assert not copy.exists()
    process.send_signal(signal.SIGTERM)
    process.communicate()
    assert not list(folder.iterdir()) and data.read_bytes() == ROWS
