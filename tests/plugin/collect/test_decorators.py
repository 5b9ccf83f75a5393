"""A suite is never lost under another decorator."""

HEAD = """
import functools, digline
from digline.checks import Contains

class Traced:
    def __init__(self, function):
        functools.update_wrapper(self, function)
    def __call__(self, *args, **kwargs):
        print("traced")
        return self.__wrapped__(*args, **kwargs)

happy = digline.suite([digline.Case("a")], [Contains("yes")], name="happy")
safety = digline.suite([digline.Case("b")], [Contains("never")], name="safety")
"""


def test_two_suites_stacked_on_one_function_are_refused(project):
    project.write("test_s.py", HEAD + "@happy\n@safety\ndef test_s(case): return 'yes'")
    result = project.pytest()
    result.assert_outcomes(errors=1)
    result.stdout.fnmatch_lines(["*suite safety would never run*happy*"])


def test_a_suite_s_function_can_be_the_target_of_another_suite(project):
    project.write(
        "test_s.py", HEAD + "@safety\ndef test_s(case): return 'yes'\ntest_t = happy(test_s)"
    )
    project.pytest().stdout.fnmatch_lines_random(["happy: 1 new*", "safety: 1 *"])


def test_a_suite_runs_under_a_decorator_that_is_an_object(project):
    project.write("test_s.py", HEAD + "@Traced\n@happy\ndef test_s(case, tmp_path): return 'yes'")
    result = project.pytest("-s", "-v")
    result.assert_outcomes(passed=2)
    result.stdout.fnmatch_lines(["*traced*", "happy: 1 new*"])


def test_a_baseline_of_the_published_digline_is_named(project):
    project.suite()
    project.write(".digline/default/baselines/support.json", '{"schema_version": 16}')
    project.pytest().stdout.fnmatch_lines(["*support.json is a baseline of the published digline*"])
    project.promote()
    project.pytest().stdout.no_fnmatch_line("*support.json *")
