import re

import pytest
from markdown_it import MarkdownIt

NAMES = [
    "<img src=x>",
    "a|b \\| c",
    "`tick`` **bold** _it_",
    "[link](x) ![i](y)",
    "@team #12 :tada: $x$ www.example.test",
    "&amp; ~~gone~~ </details> \\",
]


def summary(project, *arguments):
    (project.path / "out/summary.md").unlink(missing_ok=True)
    project.pytest("--digline-markdown=out/summary.md", *arguments)
    return (project.path / "out/summary.md").read_text("utf-8")


def test_the_summary_leads_with_the_verdict_and_holds_no_payload(project):
    project.suite(body="return ask(case) or {}['zq-' + 'secret']")
    assert summary(project, "--digline-promote").startswith("## digline: promoted")
    assert summary(project).startswith("## digline: no worse")
    project.answers(refund="zq-secret quality=0.8", parcel="")
    text = summary(project)
    assert text.startswith("## digline: worse")
    assert "| `refund` | `contains` | worse | pass → fail |" in text
    assert "| `refund` | `quality` | worse | 0.9 → 0.8 |" in text
    assert "| `parcel` |  | error | the target failed (`KeyError` at `test_support.py:" in text
    assert "zq-secret" not in text


def test_it_is_not_green_when_pytest_is_red(project):
    project.suite()
    project.promote()
    project.write("test_plain.py", "def test_plain(): assert False")
    assert summary(project).startswith("## digline: not judged")
    project.write("test_plain.py", "raise ValueError")
    assert summary(project).startswith("## digline: not judged")
    project.write("test_plain.py", "")
    (project.path / "test_support.py").unlink()
    assert "test_support.py` is gone" in summary(project)


def test_names_stay_text_in_a_table_and_in_a_sentence(project):
    project.suite(NAMES, checks=f"[Contains('Northwind', name={NAMES[1]!r})]")
    project.promote()
    project.answers(**dict.fromkeys(NAMES, "no"))
    parser = MarkdownIt().enable(["table", "strikethrough"])

    def parts():
        tokens = [
            child for token in parser.parse(summary(project)) for child in token.children or ()
        ]
        kinds = {token.type for token in tokens}
        assert kinds <= {"text", "code_inline", "strong_open", "strong_close"}
        prose = "".join(token.content for token in tokens if token.type == "text")
        assert not any(risky in prose for risky in ("@", "#", ":tada:", "$", "www."))
        return [token.content for token in tokens]

    assert set(NAMES) <= set(parts())
    project.suite(NAMES[:1])
    sentence = "".join(parts())
    assert all(name in sentence for name in NAMES[1:4])
    project.suite(NAMES[:4], checks=f"[Contains('Northwind', name={NAMES[1]!r})]")
    assert all(name in "".join(parts()) for name in NAMES[4:])


def test_the_comma_between_two_names_is_no_part_of_either(project):
    body = "assert next(CALLS) % 5; return 'Northwind'"
    marks = "CALLS = __import__('itertools').count()"
    project.suite(["c0", "c1"], body=body, marks=marks, settings="samples=5, min_agreement='3/5'")
    assert "`c0`, `c1`" in summary(project)


def test_samples_are_counted_and_a_budget_is_in_its_own_units(project):
    checks = "[Contains('Northwind'), CostBudget(max_usd=0.005)]"
    answer = "'no' if os.path.exists('dip') and not os.remove('dip') else 'Northwind'"
    body = f"return Response({answer}, cost_usd=float(ask(case)))"
    project.suite(["refund"], checks, "samples=5", body)
    project.answers(refund="0.002")
    project.promote()
    project.answers(refund="0.0061")
    project.write("dip", "")
    text = summary(project)
    assert "| `cost_budget` | worse | \\$0.0020 → \\$0.0061 |" in text
    assert re.search(r"`contains` \| noise \| 5/5 → \d+/\d+ \|", text)


@pytest.mark.parametrize(
    ("conftest", "flags"),
    [
        ("raise KeyError('zq')", ()),
        ("", ("--digline-resume",)),
        ("", ("--digline-run=latest", "--digline-quick")),
    ],
)
def test_a_refusal_is_appended_too_and_replaces_an_earlier_report(project, conftest, flags):
    project.suite()
    files = ("--digline-markdown=s.md", "--digline-html=r.html")
    project.promote(*files)
    project.write("conftest.py", conftest)
    assert project.pytest(*files, *flags).ret == 4
    text = (project.path / "s.md").read_text("utf-8")
    assert re.findall("^## digline: (.*)", text, re.M) == ["promoted", "refused"]
    assert "zq" not in text and "pytest failed" in (project.path / "r.html").read_text("utf-8")
