"""The example of a Node service on the `openai` package."""

import shutil
from pathlib import Path

import pytest

EXAMPLE = Path(__file__).parents[3] / "docs/examples/node_service"


@pytest.mark.skipif(
    not (shutil.which("node") and (EXAMPLE / "node_modules/openai").is_dir()),
    reason="needs: npm install --no-package-lock --prefix docs/examples/node_service",
)
def test_the_node_service_is_seen_replays_and_goes_red_with_a_diff(project, model):
    ignore = shutil.ignore_patterns("node_modules")
    shutil.copytree(EXAMPLE, project.path, ignore=ignore, dirs_exist_ok=True)
    (project.path / "node_modules").symlink_to(EXAMPLE / "node_modules")
    model.pause = 0.25
    project.promote()
    assert (len(model.requests()), model.most) == (3, 2)

    model.pause = 0
    suite = (project.path / "support.digline.toml").read_text()
    project.write("support.digline.toml", suite.replace('"--import", "./baggage.js", ', ""))
    result = project.pytest()
    assert (result.ret, model.requests()) == (0, [])

    project.write("app.js", (project.path / "app.js").read_text().replace("3 days", "a while"))
    result = project.pytest()
    assert result.ret == 1
    assert "samples ran one at a time" in result.stdout.str()
    result.stdout.fnmatch_lines(["support?parcel? got worse", "*system prompt*", "*+ *a while*"])
