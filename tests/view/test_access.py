import socket

import httpx2
import pytest
from starlette.testclient import TestClient

from digline.cli import execute
from digline.view.server import Viewer


def ask(served, method, address, **options):
    """A request from a client that has no cookie."""
    return httpx2.request(method, served.origin + address, trust_env=False, **options)


def secret_of(served):
    return served.links[0].partition("/?")[2]


def test_a_request_without_the_secret_is_refused(clear, projected):
    for address in ("/", "/compare?suite=odd", "/nowhere", "/?secret=", "/?secret=é"):
        refused = ask(clear, "GET", address)
        assert refused.status_code == 403 and "zqxjk" not in refused.text
    assert ask(clear, "GET", f"/?{secret_of(projected)}").status_code == 403
    assert ask(clear, "GET", f"/?{secret_of(clear)}").status_code == 200


def test_no_page_holds_the_secret(clear):
    page = ask(clear, "GET", f"/compare?suite=odd&{secret_of(clear)}")
    assert secret_of(clear).partition("=")[2] not in page.text
    assert "HttpOnly" in page.headers["set-cookie"]


@pytest.mark.parametrize(
    ("host", "status"),
    [("other.example", 403), ("localhost.other.example", 403), ("", 403), ("localhost:1", 200)],
)
def test_the_host_header_is_checked(clear, host, status):
    assert clear.client.get("/", headers={"Host": host}).status_code == status


@pytest.mark.parametrize("origin", [None, "null", "http://other.example", "http://127.0.0.1:1"])
def test_a_post_from_anywhere_but_the_viewer_s_own_page_is_refused(projected, origin):
    refused = projected.client.post("/disclose", headers={"Origin": origin} if origin else {})
    assert refused.status_code == 403 and "own page" in refused.text


def test_a_form_of_absurd_size_is_refused(projected):
    assert projected.post("/disclose", reason="x" * 70_000).status == 413


def test_the_actions_exist_only_where_they_were_asked_for(clear, projected):
    assert clear.post("/promote").status == projected.post("/promote").status == 404
    assert clear.post("/disclose").status == 404
    assert "/promote" not in clear.get("/compare", suite="odd").html


def test_a_viewer_that_is_not_on_loopback_is_projected(marked):
    viewer = Viewer(marked.store, "viewer.example", projected=False, readers=(), promoting=False)
    with socket.create_server(("127.0.0.1", 0)) as stand_in:
        link = viewer.links(stand_in)[None]
    page = TestClient(viewer.app).get(link)  # which calls the application, with no socket
    assert page.status_code == 200 and "marked[" in page.text and "zqxjk" not in page.text


@pytest.mark.parametrize(
    ("options", "why"),
    [
        (["--projected", "--allow-promote"], "needs a viewer in clear"),
        (["--reader", "supplier"], "--reader needs --projected"),
        (["--projected", "--reader", " "], "--reader must be text"),
    ],
)
def test_options_that_cannot_work_together_are_refused(marked, capsys, options, why):
    assert execute(["-C", str(marked.folder), "view", "--no-browser", *options]) == 64
    assert why in capsys.readouterr().err


def test_a_port_that_is_taken_is_refused(marked, clear, capsys):
    port = clear.origin.rpartition(":")[2]
    assert execute(["-C", str(marked.folder), "view", "--no-browser", "--port", port]) == 64
    assert f"cannot listen on 127.0.0.1, port {port}" in capsys.readouterr().err


def test_a_folder_with_no_store_is_refused(tmp_path, capsys):
    assert execute(["-C", str(tmp_path), "view", "--no-browser"]) == 64
    assert "run pytest first" in capsys.readouterr().err
