"""Runs the manual, an example at a time.

A code block with `title="PATH"` is saved as that file. In a `console` block each `$` line is run.
It must exit 0, or as its comment says: `# exits 1`. The lines under it must appear in its output
in that order, with `...` for any text. A suite's file after a transcript starts a new project.
"""

import inspect
import re
import shlex
import shutil
import tomllib
from pathlib import Path

import pytest

import digline.checks
import digline.cli
import digline.targets

ROOT = Path(__file__).parents[1]
MANUAL = [ROOT / "docs/reference.md", *sorted(ROOT.glob("docs/*/*.md"))]
PAGES = [ROOT / "README.md", *MANUAL]
ARCHITECTURE = (ROOT / "docs/internals/architecture.md").read_text("utf-8")
BLOCK = re.compile(r'^```(\w+)(?: title="(.+?)")?\n(.*?)^```$', re.M | re.S)
KEY = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


def examples(page):
    """The page's examples that have a transcript. A block is its file's name, or "", and text."""
    found = [[]]
    for language, title, text in BLOCK.findall(page.read_text("utf-8")):
        if title.startswith("test_") and has_transcript(found[-1]):
            found.append([])
        if title or language == "console":
            found[-1].append((title, text))
    return [pytest.param(page, blocks, id=page.stem) for blocks in found if has_transcript(blocks)]


def has_transcript(blocks):
    return any(not title for title, _ in blocks)


def run(project, command):
    if KEY.search(command):
        command = KEY.sub(project.suite_store().run_keys()[0], command)
    program, *arguments = shlex.split(command)
    if program in ("pytest", "digline"):
        return getattr(project, program)(*arguments)
    return project.pytester.run("sh", "-c", command)


def replay(project, transcript):
    for step in re.split(r"^\$ ", transcript, flags=re.M)[1:]:
        typed, *expected = step.splitlines()
        command, _, exit_code = typed.partition("  # exits ")
        result = run(project, command)
        assert result.ret == int(exit_code or 0), command
        output = iter(
            KEY.sub("KEY", line).strip("= ") for line in result.outlines + result.errlines
        )
        for line in filter(None, (KEY.sub("KEY", line).strip("= ") for line in expected)):
            pattern = re.escape(line).replace(re.escape("..."), ".*")
            assert line == "..." or any(re.fullmatch(pattern, each) for each in output), line


@pytest.mark.parametrize(("page", "blocks"), [each for page in PAGES for each in examples(page)])
def test_an_example_gives_what_its_page_shows(project, page, blocks):
    if page.name == "README.md":
        ignored = shutil.ignore_patterns("runs", "recordings")  # of a reader who has tried it
        quickstart = ROOT / "docs/examples/quickstart"
        shutil.copytree(quickstart, project.path, dirs_exist_ok=True, ignore=ignored)
    for title, text in blocks:
        if title:
            project.write(title, text)
        else:
            replay(project, text)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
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


def test_every_setting_of_a_suite_has_a_row():
    page = (ROOT / "docs/reference/settings.md").read_text("utf-8")
    table = page.partition("## Settings")[2].partition("\n## ")[0]
    listed = re.findall(r"`(\w+)`", "".join(re.findall(r"^\|(.*?)\|", table, re.M)))
    assert set(listed) == set(inspect.signature(digline.suite).parameters)


def test_the_readme_lists_every_page():
    contents = (ROOT / "README.md").read_text("utf-8").partition("## Manual")[2]
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", contents, re.M)
    assert sorted(ROOT / path for path in listed) == sorted({*MANUAL, *ROOT.glob("docs/*.md")})


def test_every_path_in_the_architecture_exists():
    paths = re.findall(r"`(?:bash )?([\w.]+/[\w./]*)", ARCHITECTURE)
    assert "digline/core/gate/outcomes.py" in paths
    assert [path for path in paths if path != ".digline/" and not (ROOT / path).exists()] == []


def test_the_architecture_has_the_layers_that_import_linter_holds():
    settings = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))
    contracts = settings["tool"]["importlinter"]["contracts"]
    layers = [layer for contract in contracts for layer in reversed(contract.get("layers", []))]
    packages = ARCHITECTURE.partition("## Packages")[2].partition("\n## ")[0]
    cells = re.findall(r"\| (`[^|]*`) \|[^|\n]*\|$", packages, re.M)
    shown = [set(re.findall(r"\w+", cell)) for cell in cells]
    assert shown == [set(layer.split(" | ")) for layer in layers]
