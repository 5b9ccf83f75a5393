"""What the page of a comparison leads with."""

from digline.core.gate.suite import compare
from digline.core.lifecycle.results import SuiteResult
from digline.report.html.pages.comparison import ComparisonPage
from tests.support.documents import sampled_run


def test_cases_whose_dips_add_up_are_counted_listed_first_and_not_called_noise():
    baseline = sampled_run(["11111"] * 40)
    run = sampled_run(["11111"] * 10 + ["11011+" + "1" * 60] * 30)
    page = ComparisonPage(None, SuiteResult(run, compare(run, baseline), baseline=baseline))
    assert page.headline.word == "30 cases got worse"
    assert [page.label(case).word for case in page.cases()] == (
        ["fell in a drift"] * 30 + ["unchanged"] * 10
    )
