"""Runs the manual, a page at a time.

A code block with `title="PATH"` is saved as that file. In a `console` block each `$` line is run,
and the lines under it must appear in its output in that order, with `...` for any text.
"""

import re
import shlex
import shutil
from pathlib import Path

import pytest

import digline.checks
import digline.cli
import digline.targets

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)
KEY = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


def blocks(page):
    found = BLOCK.findall(page.read_text("utf-8"))
    return [(title, text) for language, title, text in found if title or language == "console"]


def replay(project, transcript):
    for step in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
        command, *expected = step.splitlines()
        if KEY.search(command):
            command = KEY.sub(project.suite_store().run_keys()[0], command)
        program, *arguments = shlex.split(command)
        result = {"pytest": project.pytest, "digline": project.digline}[program](*arguments)
        output = iter(
            KEY.sub("KEY", line).strip("= ") for line in result.outlines + result.errlines
        )
        for line in filter(None, (KEY.sub("KEY", line).strip("= ") for line in expected)):
            pattern = re.escape(line).replace(re.escape("..."), ".*")
            assert line == "..." or any(re.fullmatch(pattern, each) for each in output), line


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any(not t for t, _ in blocks(page))], ids=lambda p: p.name
)
def test_the_examples_give_what_the_page_shows(project, page):
    if page.name == "README.md":
        shutil.copytree(ROOT / "docs/examples/quickstart", project.path, dirs_exist_ok=True)
    for title, text in blocks(page):
        if title:
            project.write(title, text)
        else:
            replay(project, text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_to_a_file_and_a_heading(page):
    prose = BLOCK.sub("", page.read_text("utf-8"))
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M) if anchor else []
        slugs = [re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in headings]
        assert not anchor or anchor in slugs, f"{path}#{anchor}"


def test_the_reference_lists_every_public_name_flag_and_command(project):
    reference = (ROOT / "docs/reference.md").read_text("utf-8")
    for module in (digline, digline.checks, digline.targets):
        rows = re.findall(rf"^\| `{module.__name__}` \|(.*?)\|", reference, re.M)
        assert set(re.findall(r"`(\w+)`", "".join(rows))) == set(module.__all__)
    flags = re.compile(r"--digline-[a-z-]+")
    assert set(flags.findall(reference)) == set(
        flags.findall(project.pytest("--help").stdout.str())
    )
    assert all(f"`{command}`" in reference for command in digline.cli.COMMANDS)
