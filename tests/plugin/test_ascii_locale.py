"""Names with accents, where Python can name files in ASCII alone."""

import sys

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="other systems name files in Unicode")
def test_a_suite_name_that_the_locale_cannot_spell_is_refused_with_a_way_out(project, monkeypatch):
    project.suite(ids=["crème"], settings="name='café'")
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    refused = project.spawn()
    assert (refused.ret in (2, 4), project.calls()) == (True, [])
    assert "set PYTHONUTF8=1" in refused.stdout.str() + refused.stderr.str()


@pytest.mark.skipif(sys.platform != "linux", reason="other systems name files in Unicode")
def test_such_a_name_in_the_store_does_not_stop_the_other_suites(project, monkeypatch):
    project.suite(settings="name='café'")
    project.promote()
    project.suite()
    for name, value in {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}.items():
        monkeypatch.setenv(name, value)
    result = project.spawn()
    assert "support: 3 new" in result.stdout.str() and "INTERNALERROR" not in result.stdout.str()
    listing = project.pytester.run(sys.executable, "-m", "digline", "list")
    assert listing.ret == 0 and "support" in listing.stdout.str()
