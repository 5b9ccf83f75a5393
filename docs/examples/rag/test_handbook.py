import os
import re

import rag

import digline
from digline.checks import Contains, Faithfulness, PassRate


def quoting_judge(prompt):
    """Stands in for a model: a sentence is supported when the context has it word for word."""
    parts = dict(re.findall(r"^<(\w+)-\w+>\n(.*?)\n</", prompt, re.S | re.M))
    sentences = re.split(r"(?<=\.) ", parts["answer"])
    return {"claims": [{"claim": s, "supported": s in parts["context"]} for s in sentences]}


def retrieved(response, case):
    return response.metadata["passage"] in case.context


# JUDGE=openai/gpt-4o-mini pytest
judge = os.environ.get("JUDGE", quoting_judge)


@digline.suite(
    cases="cases.jsonl",
    checks=[retrieved, Contains(), Faithfulness(judge, threshold=0.9)],
    aggregates=[PassRate("retrieved", threshold=0.9, by_group=True)],
)
def test_handbook(case):
    text, passage = rag.answer(case.vars["question"])
    return digline.Response(text, metadata={"passage": passage})
