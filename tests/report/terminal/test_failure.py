"""A failure shows enough of a conversation to be understood."""

CALL = {"id": "c", "type": "function", "function": {"name": "find_order", "arguments": "{}"}}
HISTORY = [
    {"role": "user", "content": "Long ago"},
    {"role": "assistant", "content": "Hello"},
    {"role": "user", "content": "Order 7\nis wet"},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "content": "late", "tool_call_id": "c"},
    {"role": "assistant", "content": "A refund?"},
]


def fail_after(project, history):
    project.suite(cases=f"[Case('a', history={history}, turns=['Yes please'])]")
    project.promote()
    project.answers(a="Sorry")
    return project.pytest().stdout


def test_a_short_history_is_shown_whole(project):
    shown = fail_after(project, HISTORY[:2])
    shown.fnmatch_lines(
        ["  history *user: Long ago", "*assistant: Hello", "*user: Yes please"], consecutive=True
    )


def test_a_long_history_shows_its_end_and_the_command_for_the_rest(project, digline):
    command = "show --suite support --case a"
    fail_after(project, HISTORY).fnmatch_lines(
        [
            f"  history *the last 4 of 6 messages; `digline {command}` prints all",
            "*user: Order 7 is wet",
            "*assistant: *find_order*",
            "*tool: late",
            "*assistant: A refund?",
        ],
        consecutive=True,
    )
    assert "Long ago" in digline(*command.split())[1]


def test_a_change_deep_in_a_reply_is_shown_under_what_the_user_said(project):
    opening = "One\nTwo\nThree\nFour\nFive\n"
    project.suite(cases="[Case('a', turns=['Yes please'])]")
    project.answers(a=f"{opening}Northwind")
    project.promote()
    project.answers(a=f"{opening}Sorry")
    project.pytest().stdout.fnmatch_lines(
        ["*turn 1 user: Yes please", "  ...", "*Four", "*Five", "  - Northwind"], consecutive=True
    )
