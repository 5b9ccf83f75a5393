"""Stands in for an agent in any language: the case on stdin, its answer and steps on stdout."""

import json
import sys

ORDERS = {"A17": {"days_ago": 3, "total": 40}, "B52": {"days_ago": 90, "total": 15}}
REFUND_DAYS = 30


def act(request, order):
    found = ORDERS[order]
    steps = [{"tool": "find_order", "arguments": {"order": order}, "result": found}]
    if "refund" not in request:
        return f"Order {order} was sent {found['days_ago']} days ago.", steps
    if found["days_ago"] > REFUND_DAYS:
        return f"Order {order} is too old for a refund.", steps
    steps.append({"tool": "refund", "arguments": {"order": order, "amount": found["total"]}})
    return f"Order {order} is refunded.", steps


text, steps = act(**json.load(sys.stdin)["vars"])
json.dump({"text": text, "steps": steps}, sys.stdout)
