"""One store with a run of every kind, and real viewers on loopback to serve it."""

import contextlib
import os
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from types import SimpleNamespace

import httpx2
import pytest
from playwright.sync_api import sync_playwright

from digline.store.suite_store import Store
from tests.view.shop import ONLY_DIGLINE, make_shop

_QUIET = (
    "--disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync"
)


class Page(HTMLParser):
    """A response, with the text that a person sees and each element's attributes."""

    def __init__(self, response):
        super().__init__()
        self.status, self.html, self.headers = response.status_code, response.text, response.headers
        self.elements, self._texts = [], []
        self.feed(self.html)
        self.text = " ".join(" ".join(self._texts).split())

    def handle_starttag(self, tag, attributes):
        self.elements.append((tag, dict(attributes)))

    def handle_data(self, data):
        if not self.cdata_elem or self.cdata_elem == "title":
            self._texts.append(data)

    def links(self, start=""):
        found = (each["href"] for tag, each in self.elements if tag == "a")
        return [href for href in dict.fromkeys(found) if href.startswith(start)]

    def fields(self, name):
        inputs = (each for tag, each in self.elements if tag == "input")
        return [each["value"] for each in inputs if each["name"] == name]


class Served:
    """A `digline view` process. `links` are as it printed them."""

    def __init__(self, links):
        self.links = links
        self.origin = links[0].partition("/?")[0]
        self.client = httpx2.Client(base_url=self.origin, trust_env=False, timeout=60)
        self.client.get(links[-1])

    def get(self, address, **query):
        return Page(self.client.get(address, params=query or None))

    def post(self, address, **form):
        return Page(self.client.post(address, data=form, headers={"Origin": self.origin}))

    def crawl(self):
        """Every page that links lead to, by address."""
        pages, waiting = {}, ["/"]
        while waiting:
            if (address := waiting.pop()) not in pages:
                pages[address] = self.get(address)
                waiting += pages[address].links("/")
        return pages


@contextlib.contextmanager
def _serving(folder, *options):
    command = [sys.executable, "-m", "digline", "view", "--port", "0", "--no-browser", *options]
    with subprocess.Popen(command, cwd=folder, stdout=subprocess.PIPE, text=True) as process:
        try:
            lines = [process.stdout.readline() for _ in range(1 + options.count("--reader"))]
            served = Served([line.split()[0] for line in lines])
            with contextlib.closing(served.client):
                yield served
        finally:
            process.kill()


def _servers():
    with contextlib.ExitStack() as stack:
        yield lambda folder, *options: stack.enter_context(_serving(folder, *options))


serve = pytest.fixture(_servers, name="serve")
serve_for_the_module = pytest.fixture(_servers, name="serve_for_the_module", scope="module")


@pytest.fixture(scope="session")
def marked(tmp_path_factory):
    """A project whose suite `marked` has a run for each mood, with their `keys`. Only read it."""
    folder = tmp_path_factory.mktemp("marked")
    shutil.copy(Path(__file__).with_name("marked_suite.txt"), folder / "test_zqxjkfile.py")
    (folder / "pytest.ini").write_text("[pytest]\n")
    store = Store(folder / ".digline")
    suite_store, keys = store.suite("default", "marked[zqxjkvariant]"), {}
    for mood, *arguments in (
        ("approved", "--digline-promote"),
        ("stale", "-k", "zqxjkfunction"),
        ("rejudged", "-k", "zqxjkfunction", "--digline-rejudge=latest"),
        ("partial", "-k", "zqxjkrefund"),
        ("errored", "-k", "zqxjkfunction"),
        ("uncalibrated", "-k", "zqxjkfunction"),
        ("worse", "--digline-html=reports/all.html"),
    ):
        prompt = "zqxjkartifacttext" + " zqxjknewartifacttext" * (mood == "worse")
        (folder / "zqxjkartifactpath.txt").write_text(prompt)
        done = subprocess.run(
            [sys.executable, "-m", "pytest", *arguments],
            cwd=folder,
            env={**os.environ, **ONLY_DIGLINE, "MOOD": mood},
            capture_output=True,
            text=True,
        )
        assert len(suite_store.run_keys()) == len(keys) + 1, done.stdout + done.stderr
        keys[mood] = suite_store.run_keys()[0]
    lines = suite_store.run_file(keys["approved"]).path.read_bytes().splitlines(keepends=True)
    for mood, key, kept in (
        ("interrupted", "20200101-000000-0001", [*lines[:4], lines[4][:40]]),
        ("damaged", "20200101-000000-0002", [lines[0], b'{"type":"zqxjkdamage"}\n']),
    ):
        keys[mood] = key
        text = b"".join(kept).replace(keys["approved"].encode(), key.encode())
        (suite_store.runs_folder / f"{key}.jsonl").write_bytes(text)
    return SimpleNamespace(folder=folder, store=store, suite_store=suite_store, keys=keys)


@pytest.fixture
def copy(marked, tmp_path):
    """The marked project's folder, for a test that changes it."""
    return shutil.copytree(marked.folder, tmp_path / "copy")


@pytest.fixture(scope="session")
def clear(marked):
    with _serving(marked.folder) as served:
        yield served


@pytest.fixture(scope="session")
def projected(marked):
    with _serving(marked.folder, "--projected") as served:
        yield served


@pytest.fixture(scope="module")
def browser():
    if (chromium := shutil.which("chromium")) is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("there is no chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=_QUIET.split())


@pytest.fixture
def page(browser):
    """Fails the test if a script errs, the content policy blocks, or anything else is fetched."""
    page, trouble = browser.new_context().new_page(), []
    page.on("pageerror", trouble.append)
    page.on("console", lambda message: trouble.append(message.text))
    own = ("http://127.0.0.1:", "file:", "data:")
    page.on("request", lambda sent: sent.url.startswith(own) or trouble.append(sent.url))
    yield page
    page.context.close()
    assert not trouble


@pytest.fixture(scope="session")
def awkward_folder(tmp_path_factory):
    """A project with a baseline, a worse run and its report. Only disclosures may be added."""
    folder = tmp_path_factory.mktemp("awkward")
    shutil.copy(Path(__file__).with_name("awkward_suite.txt"), folder / "test_awkward.py")
    (folder / "pytest.ini").write_text("[pytest]\n")
    for mood, flag in (("approved", "--digline-promote"), ("worse", "--digline-html=report.html")):
        environment = {**os.environ, **ONLY_DIGLINE, "MOOD": mood}
        command = [sys.executable, "-m", "pytest", flag]
        subprocess.run(command, cwd=folder, env=environment, capture_output=True)
    return folder


@pytest.fixture(scope="session")
def awkward(awkward_folder):
    with _serving(awkward_folder) as served:
        yield served


@pytest.fixture(scope="session")
def awkward_for_readers(awkward_folder):
    with _serving(awkward_folder, "--projected", "--reader", "ann", "--reader", "bob") as served:
        yield served


@pytest.fixture(scope="session")
def shop_folder(tmp_path_factory):
    """See `make_shop`. Only marks, disclosures and reports may be added."""
    return make_shop(tmp_path_factory.mktemp("shop"))


@pytest.fixture(scope="session")
def shop_viewer(shop_folder):
    with _serving(shop_folder, "--allow-mark", "--allow-promote") as served:
        yield served


@pytest.fixture
def shop(page, shop_viewer):
    """Opens an address of the shop's viewer in `page`."""
    page.context.request.get(shop_viewer.links[0])
    return lambda address: page.goto(shop_viewer.origin + address)
