"""Needs a server that speaks both APIs, such as llama.cpp's, with any small instruct model:

DIGLINE_TEST_BASE_URL=http://127.0.0.1:8080 [DIGLINE_TEST_MODEL=name] pytest -s THIS_FILE
"""

import os

import pytest

BASE_URL = os.environ.get("DIGLINE_TEST_BASE_URL", "").rstrip("/").removesuffix("/v1")
MODEL = os.environ.get("DIGLINE_TEST_MODEL", "local")

SUITE = """
[suite]
concurrency = 2
timeout = 300

[target]
type = "provider"
{model}
prompt_file = "prompt.txt"

[[assertions]]
type = "contains"

[[assertions]]
type = "llm_rubric"
rubric = "The answer names the capital city that the input asks for."
threshold = 0.5
tolerance = 0.2

[assertions.judge]
{model}

[[cases]]
id = "france"
vars = {{ country = "France" }}
expected = "Paris"

[[cases]]
id = "italy"
vars = {{ country = "Italy" }}
expected = "Rome"
"""


@pytest.mark.skipif(not BASE_URL, reason="set DIGLINE_TEST_BASE_URL to test with a real model")
@pytest.mark.parametrize(("sdk", "path"), [("openai", "/v1"), ("anthropic", "")])
def test_a_worse_prompt_fails(project, sdk, path):
    model = f'provider = "{sdk}/{MODEL}"\nbase_url = "{BASE_URL}{path}"\n'
    model += "temperature = 0\nmax_tokens = 200"
    project.write("capitals.digline.toml", SUITE.format(model=model))
    project.write("prompt.txt", "What is the capital of {country}? Answer in one short sentence.")
    project.promote()
    assert project.suite_store().run("latest").header.totals.usage.output_tokens > 0
    assert project.pytest().ret == 0
    project.write("prompt.txt", "What colour is the sea near {country}? Answer in one word.")
    result = project.pytest()
    result.assert_outcomes(failed=2, passed=1)
    result.stdout.fnmatch_lines(["*got worse", "*artifact prompt.txt changed*"])
