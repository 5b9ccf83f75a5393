"""A viewer that listens on every address, reached here through loopback."""

import contextlib
import socket
import subprocess
import sys
from urllib.parse import urlsplit

import httpx2

from digline.cli import execute


@contextlib.contextmanager
def listening_everywhere(folder):
    options = ["--host", "0.0.0.0", "--port", "0", "--no-browser", "--reader", "ann"]
    command = [sys.executable, "-m", "digline", "view", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield [urlsplit(process.stdout.readline().split()[0]) for _ in range(2)]
        finally:
            process.kill()


def test_a_viewer_on_every_address_is_projected_and_guarded(copy):
    with listening_everywhere(copy) as (link, reader_s), httpx2.Client(trust_env=False) as client:
        assert link.hostname == socket.gethostname().lower()
        client.base_url, client.headers["Host"] = f"http://127.0.0.1:{link.port}", link.netloc
        assert client.get("/").status_code == 403
        assert client.get(f"/?{link.query}", headers={"Host": "other.example"}).status_code == 403
        page = client.get(f"/?{reader_s.query}")
        assert page.status_code == 200 and "projected for ann" in page.text
        assert "marked[" in page.text and "zqxjk" not in page.text
        assert (
            client.post("/disclose", headers={"Origin": "http://other.example"}).status_code == 403
        )


def test_nothing_can_be_changed_through_such_a_viewer(copy, capsys):
    assert execute(["-C", str(copy), "view", "--host", "0.0.0.0", "--allow-promote"]) == 64
    assert "needs a viewer in clear, on loopback" in capsys.readouterr().err
