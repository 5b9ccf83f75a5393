"""One suite against a service that is sound, then worse, then partly down."""

import json

from tests.support.loopback import Reply

SUITE = """
[suite]
tenant = "library"
environment = "test"
name = "desk"
cases = "cases.json"

[target]
type = "http"
url = "${APP_URL}/desk"
body = { ask = "case.vars.ask" }
output_path = "data.said"
cost_path = "costs.usd"
latency_from_response = "costs.ms"

[[assertions]]
type = "affix"
affix = "."
at = "end"

[[assertions]]
type = "levenshtein"
threshold = 0.75
tolerance = 0.05

[[assertions]]
type = "pii_absent"

[[assertions]]
type = "cost_budget"
max_usd = 0.03
tolerance = 0.1

[[assertions]]
type = "latency_budget"
max_ms = 900
"""
EXPECTED = {"hours": "Open at 9.", "fine": "One euro a day.", "wifi": "Ask for a code."}
SOUND = {
    "hours": ("Open at 8.", 0.01, 100),
    "fine": ("One euro a day.", 0.01, 100),
    "wifi": ("No.", 0.01, 100),
}
PASSING = {"ends_with": 1, "levenshtein": 1, "pii_absent": 1, "cost_budget": 0.75}
PASSING["latency_budget"] = 0.9


def test_each_verdict_has_the_status_and_score_that_its_formula_gives(project, server):
    cases = [{"id": id, "vars": {"ask": id}, "expected": text} for id, text in EXPECTED.items()]
    project.write("cases.json", json.dumps([*cases, {"id": "loans", "suspended": "being rebuilt"}]))
    project.write("suite.toml", SUITE)

    def serve(**changed):
        def reply(request):
            if (answer := {**SOUND, **changed}[request.body["ask"]]) is None:
                return Reply(503, headers={"Retry-After": "600"})
            return {"data": {"said": answer[0]}, "costs": {"usd": answer[1], "ms": answer[2]}}

        server.reply(reply)

    def run(**changed):
        """The exit code, and the verdicts that are not those of a perfect answer."""
        serve(**changed)
        code = project.digline("run", "suite.toml").ret
        shown = json.loads(project.digline("show", "--json").stdout.str())
        return code, {
            (case["id"], verdict["check"]): (verdict["status"], verdict.get("score"))
            for case in shown["cases"]
            for verdict in case.get("verdicts", ())
            if (verdict["status"], verdict.get("score")) != ("pass", PASSING[verdict["check"]])
        }

    serve()
    project.promote("suite.toml")
    usual = {("hours", "levenshtein"): ("pass", 0.9), ("wifi", "levenshtein"): ("fail", 0.133333)}
    slower = {("fine", "latency_budget"): ("pass", 0.5)}
    assert run(fine=("One euro a day.", 0.01, 900)) == (0, usual | slower)
    assert run(hours=("Open at 8.", 0.02, 100), fine=("zz@zz.it", 0.01, 100)) == (
        1,
        {
            **usual,
            ("hours", "cost_budget"): ("pass", 0.6),
            ("fine", "ends_with"): ("fail", 0),
            ("fine", "levenshtein"): ("fail", 0),
            ("fine", "pii_absent"): ("fail", 0),
        },
    )
    assert run(fine=None) == (2, usual | {("fine", check): ("error", None) for check in PASSING})
