import pytest

from digline import UsageError
from digline.checks import JsonSchema

DRAFT_7 = "http://json-schema.org/draft-07/schema#"
PRICES = {"$schema": DRAFT_7, "multipleOf": 0.01, "items": {"$ref": "#"}}


@pytest.mark.parametrize(
    ("schema", "good", "bad"),
    [
        ({"$schema": DRAFT_7, "dependencies": {"a": ["b"]}}, {"a": 1, "b": 2}, {"a": 1}),
        ({"$schema": "https://json-schema.org/draft-07/schema", "items": [{"const": 1}]}, [1], [2]),
        (
            {
                "$schema": "http://json-schema.org/draft-04/schema#",
                "maximum": 5,
                "exclusiveMaximum": True,
            },
            4,
            5,
        ),
        ({"format": "date"}, '"2024-02-29"', '"next Tuesday"'),
        ({"format": "date-time"}, '"2024-02-29T10:00:00Z"', '"2024-02-29"'),
        ({"format": "time"}, '"10:00:00Z"', '"ten"'),
        ({"format": "duration"}, '"P3D"', '"3 days"'),
        ({"format": "uri"}, '"https://example.com/a"', '"not a link"'),
        ({"format": "hostname"}, '"example.com"', '"a b"'),
        ({"format": "email"}, '"a@example.com"', '"nobody"'),
        (PRICES, "19.99", "19.995"),
        (PRICES, [19.99, [0.07]], [19.995]),
        ({"type": "array", "items": {"pattern": "^a"}}, ("ab",), ("ba",)),
        ({"type": "object"}, "{}", "I cannot answer that."),
        ({"$ref": "#/$defs/a", "$defs": {"a": {"const": {"$ref": 1}}}}, {"$ref": 1}, {}),
        ({"$ref": "#one", "$defs": {"a": {"$anchor": "one", "const": 1}}}, 1, 2),
    ],
)
def test_a_rule_in_a_schema_is_enforced(schema, good, bad):
    check = JsonSchema(schema)
    assert (check(good).status, check(bad).status) == ("pass", "fail")


@pytest.mark.parametrize(
    "schema",
    [
        {"properties": {"a": {"$ref": "#/$defs/Adress"}}, "$defs": {"Address": {}}},
        {"anyOf": [{"$ref": "#nowhere"}]},
        {"$ref": "#/parts/a", "parts": {"a": {"items": {"$ref": "#/parts/b"}}}},
        {"$ref": "#/required/x", "required": ["a"]},
        {"$ref": "#/title", "title": "text"},
        {"$ref": "#"},
        {"$ref": "#/$defs/a", "$defs": {"a": {"$ref": "#/$defs/b"}, "b": {"$ref": "#/$defs/a"}}},
    ],
)
def test_a_reference_that_leads_nowhere_is_refused(schema):
    with pytest.raises(UsageError, match="leads nowhere"):
        JsonSchema(schema)


def test_a_schema_with_only_an_unknown_format_cannot_fail():
    with pytest.raises(UsageError, match="cannot fail"):
        JsonSchema({"format": "colour"})
