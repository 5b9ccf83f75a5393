"""The viewer's main paths in the system's Firefox, through Mozilla's Marionette."""

import shutil
import socket
import subprocess

import pytest

# Firefox is to connect to nothing but the viewer.
_PREFERENCES = """
user_pref("marionette.port", {port});
user_pref("network.dns.disabled", true);
user_pref("network.captive-portal-service.enabled", false);
user_pref("network.connectivity-service.enabled", false);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
"""


class Firefox:
    """A few steps of a person's, each of which waits for the page to allow it."""

    def __init__(self, session):
        self.session = session

    def until(self, expression, expected):
        from marionette_driver import Wait, errors

        def evaluated(session):
            return session.execute_script(f"return {expression}") == expected

        waiting = Wait(self.session, timeout=20, ignored_exceptions=errors.JavascriptException)
        waiting.until(evaluated, message=f"{expression} is not {expected!r}")

    def shows(self, selector, texts):
        found = f"[...document.querySelectorAll({selector!r})].filter(e => e.checkVisibility())"
        self.until(f"{found}.map(e => e.textContent.trim())", texts)

    def find(self, selector):
        return self.session.find_element("css selector", selector)

    def follow(self, text):
        self.session.find_element("partial link text", text).click()

    def type(self, keys):
        self.session.actions.sequence("key", "keyboard").send_keys(keys).perform()


@pytest.fixture(scope="module")
def firefox(tmp_path_factory):
    if (program := shutil.which("firefox-esr") or shutil.which("firefox")) is None:
        pytest.skip("there is no firefox on PATH")
    from marionette_driver.marionette import Marionette

    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    profile = tmp_path_factory.mktemp("firefox")
    (profile / "user.js").write_text(_PREFERENCES.format(port=port))
    command = [program, "--headless", "--marionette", "--no-remote", "--profile", str(profile)]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            session = Marionette(host="127.0.0.1", port=port)
            session.start_session(timeout=90)
            session.timeout.implicit = 20
            yield Firefox(session)
            session.delete_session()
        finally:
            process.terminate()


def test_browsing_filtering_and_opening_a_case(firefox, awkward):
    firefox.session.navigate(awkward.links[0])
    firefox.until("location.search", "")
    firefox.type("j\ue007")  # and Enter
    firefox.shows("h1", ["▼2 cases got worse"])
    firefox.until("document.readyState", "complete")
    firefox.type("/long")
    firefox.shows(".case .name", ["long"])
    firefox.shows("ins", ["Sadly no", "Refused"])
    firefox.type("\ue00c")  # Escape
    firefox.until("document.activeElement.tagName", "BODY")
    firefox.until("document.querySelector('[type=search]').value", "long")
    firefox.type("/" + "\ue003" * 4)  # and Backspace
    firefox.shows(".case .name", ["agent", "long", "emoji"])
    firefox.find("option[value=warm]").click()
    firefox.shows(".chips label", ["all 3", "▲better 3"])

    firefox.follow("Open on its own")
    firefox.find(".fields .fold > summary").click()
    firefox.until("document.body.innerText.includes('inthevar')", True)
    firefox.session.go_back()
    firefox.shows(".chips label", ["all 3", "▲better 3"])
    firefox.until("document.querySelector('[name=check]').value", "warm")


def test_a_report_filters_and_still_does_after_back(firefox, awkward_folder, tmp_path):
    (elsewhere := tmp_path / "elsewhere.html").write_text("Another page")
    firefox.session.navigate((awkward_folder / "report.html").as_uri())
    firefox.find("[value=better]").click()
    firefox.shows(".case .name", ["emoji"])
    firefox.session.navigate(elsewhere.as_uri())
    firefox.session.go_back()
    firefox.until("document.querySelector('[value=better]').checked", True)
    firefox.shows(".case .name", ["emoji"])


def test_a_reader_asks_to_see_a_case(firefox, awkward_for_readers):
    firefox.session.navigate(awkward_for_readers.links[2])
    firefox.follow("Review the latest run")
    firefox.find(".ask > summary").click()
    firefox.find("[name=reason]").send_keys("From Firefox\ue007")
    firefox.shows(".headline b", ["Disclosed to bob"])


def test_the_snippets_follow_the_typed_reason(firefox, awkward):
    firefox.session.navigate(awkward.links[0])
    firefox.session.navigate(f"{awkward.origin}/suspend/default/awkward/long?reason=Ticket")
    firefox.find("[name=reason]").send_keys(" 12")
    firefox.shows("#python", ["suspended={'long': 'Ticket 12'},"])
