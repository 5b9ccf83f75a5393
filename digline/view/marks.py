"""The pages on which a person marks answers, and sees how the checks agree with the marks."""

from __future__ import annotations

from starlette.exceptions import HTTPException
from starlette.responses import RedirectResponse, Response

from digline.core.analysis.marks import Mark
from digline.core.analysis.scorings import GradedMark
from digline.queries.answers_to_mark import AnswersToMark
from digline.queries.mark_store import MarkStore
from digline.report import agreement_text
from digline.view.page_request import PageRequest

_MARKS_A_PAGE = 20
_MARKS = {"right": True, "wrong": False, "none": None}


def agreement(request: PageRequest) -> Response:
    """One check's agreement, by default that of the first with marks, and a list of its marks."""
    data = request.data()
    mark_store = MarkStore(request.suite_store(data))
    every = {each.check: each for each in mark_store.agreements()}
    checks = list(dict.fromkeys([*every, *mark_store.check_names()]))
    check = request.asked("check") or next(iter(checks), "")
    found, all_marks = every.get(check), request.asked("list") == "marks"
    listed: list[tuple[Mark, GradedMark | None]] = []
    if found and all_marks:
        listed = [(mark, found.now.judged.get(mark.answer.id)) for mark in found.newest_first]
    elif found:
        listed = [(each.mark, each) for each in found.disagreements]
    return request.page(
        "agreement.html",
        data,
        checks=checks if check in checks else [*checks, check],
        check=check,
        found=found,
        all_marks=all_marks,
        words=agreement_text,
        paged=request.paged(listed, _MARKS_A_PAGE),
    )


def next_answer(request: PageRequest) -> Response:
    """The first answer with no mark from the position `from`, or the one `at` a position.

    The page gets the answer and its input, and never the grade.
    """
    data = request.data()
    key, mark_store = request.key(data), MarkStore(request.suite_store(data))
    check = request.asked("check") or next(iter(mark_store.check_names()), "")
    answers = AnswersToMark(data, data.run(key), check)
    marks = mark_store.marks()
    if (position := request.number("at")) is not None:
        answer = answers.at(position)
    else:
        position, answer = next(answers.unmarked(marks, request.number("from") or 0), (None, None))
    if (back := request.number("back")) is None:
        back = answers.before(answers.size if position is None else position)
    rights = [mark.right for mark in marks.values() if mark.answer.rule.name == check]
    return request.page(
        "mark.html",
        data,
        key=key,
        check=check,
        position=position,
        back=back,
        none_at_all=not answers.size,
        rubric=answer and data.plan(answer.run).rubrics.get(answer.rule.digest),
        answer=answer and {"id": answer.id, "case": answer.case, "given": answer.given},
        response=answer and answer.response,
        mark=marks[answer.id].right if answer and answer.id in marks else None,
        right=sum(rights),
        wrong=len(rights) - sum(rights),
    )


def mark(request: PageRequest) -> Response:
    """Mark the `answer` that a page showed `at` a position of a run, or change a mark."""
    data, check = request.data(), request.asked("check")
    if request.asked("mark") not in _MARKS:
        raise HTTPException(400, "A mark is right or wrong.")
    mark_store, links = MarkStore(request.suite_store(data)), request.links(data)
    if (position := request.number("at")) is None:
        earlier = mark_store.marks().get(request.asked("answer"))
        answer = earlier.answer if earlier else None
        onward = links.agreement(check, request.asked("list"), request.number("page"))
    else:
        key = request.key(data)
        answer = AnswersToMark(data, data.run(key), check).at(position)
        onward = links.marking(check, key, start=position + 1, back=position)
    if answer is None or answer.id != request.asked("answer"):
        raise HTTPException(409, "That answer is no longer there, so nothing was marked.")
    if (right := _MARKS[request.asked("mark")]) is None:
        mark_store.remove(answer)
    else:
        mark_store.put([(answer, right)])
    return RedirectResponse(onward, 303)
