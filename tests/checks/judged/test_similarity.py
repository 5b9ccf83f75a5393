import numpy
import pytest

from digline import UsageError
from digline.checks import Similarity
from digline.targets import OpenAI
from tests.support.loopback import Reply

VECTORS = {"refund": [1, 0], "money back": [4, 3], "parcel": [0, 2], "charge": [-1, 0]}


async def embed_later(text):
    return numpy.array(VECTORS[text], dtype="float32")


def embeddings(request):
    data = [
        {"index": n, "embedding": VECTORS[text]} for n, text in enumerate(request.body["input"])
    ]
    usage = {"prompt_tokens": 1000, "total_tokens": 1000}
    return {"data": data[::-1], "model": request.body["model"], "usage": usage}


@pytest.mark.parametrize("embedder", [VECTORS.get, embed_later, "openai/m"])
@pytest.mark.parametrize(
    ("answer", "expected", "score"),
    [
        ("money\u00a0back", "refund", 0.8),
        ("money back", ["parcel", "refund"], 0.8),
        ("charge", "refund", 0),
        (" ", "refund", 0),
        ("refund", None, None),
    ],
)
def test_the_score_is_the_cosine_to_the_nearest_expected(server, embedder, answer, expected, score):
    server.reply(embeddings)
    assert Similarity(embedder, threshold=0.7)(answer, expected=expected).score == score


@pytest.mark.parametrize("vector", [[0, 0], [float("nan"), 1], [], "text", None, [[1, 2]]])
def test_what_is_no_vector_is_an_error(vector):
    assert Similarity(lambda text: vector, threshold=0.5)("a", expected="b").status == "error"


def test_an_endpoint_is_retried_and_priced(server):
    server.reply(Reply(503), embeddings)
    model = OpenAI("text-embedding-3-small", extra_body={"dimensions": 2})
    grade = Similarity(model, threshold=0.7)("money back", expected="refund")
    assert (grade.status, grade.cost_usd, grade.usage.input_tokens) == ("pass", 0.00002, 1000)
    request = server.requests[-1]
    assert (request.path, request.body["dimensions"]) == ("/v1/embeddings", 2)
    server.reply({"data": [{"embedding": [1, 0]}]})
    assert Similarity(model, threshold=0.7)("money back", expected="refund").status == "error"


def test_the_model_defines_the_check():
    small, same, large = (
        Similarity(model, threshold=0.5).rule().digest
        for model in ("openai/small", OpenAI("small", base_url="http://127.0.0.1"), "openai/large")
    )
    assert small == same != large
    for wrong in ("anthropic/claude", 5):
        with pytest.raises(UsageError, match="embedder"):
            Similarity(wrong, threshold=0.5)


def test_it_works_from_toml(project, server):
    server.reply(embeddings)
    project.write("app.py", "def answer(case): return 'money back'")
    project.write(
        "s.digline.toml",
        """
        target = { type = "python", function = "app:answer" }
        cases = [{ id = "near", expected = "refund" }, { id = "far", expected = "parcel" }]

        [[assertions]]
        type = "similarity"
        embedder = { provider = "openai/m", base_url = "${APP_URL}/v1" }
        threshold = 0.7
        """,
    )
    project.pytest().stdout.fnmatch_lines(["*the cosine to expected is 0.600*", "s: 1 *, 1 new*"])
