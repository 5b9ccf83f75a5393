"""A replayed answer takes as long as a live one would. Its recorded calls are given set times."""

import asyncio
import os
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import zip_longest

import aiohttp
import pytest
import requests
from msgspec.structs import replace

from digline.core.records.model_calls import ModelCall
from digline.llm.replay.background import Background
from digline.llm.replay.clock import StepClock
from tests.support.steps import watch

PARTS = "abc"


def sent(part, **more):
    body = {"model": "gpt-4o", "messages": [{"role": "user", "content": part}], **more}
    return {"url": os.environ["OPENAI_BASE_URL"] + "/chat/completions", "json": body}


def in_tasks(at_once):
    async def ask(session, slots, part):
        async with slots, session.post(**sent(part)) as response:
            await response.read()

    async def target():
        slots = asyncio.Semaphore(at_once)
        async with aiohttp.ClientSession() as session:
            await asyncio.gather(*(ask(session, slots, part) for part in PARTS))

    return target


def in_threads(at_once):
    def target():
        with ThreadPoolExecutor(at_once) as pool:
            list(pool.map(lambda part: requests.post(**sent(part)), PARTS))

    return target


def in_turn():
    for part in PARTS:
        requests.post(**sent(part))


def record(model, target, at_once, each_ms):
    together = threading.Barrier(at_once, timeout=30)
    model.answer = lambda asked: f"Number {together.wait()}"
    return tuple(replace(call, duration_ms=each_ms) for call in watch(target).calls)


def replayed_ms(target, calls):
    """The latency that a replay gives, and the part of it that was skipped."""
    started = time.perf_counter()
    again = watch(target, calls)
    assert all(call.replayed for call in again.calls)
    return (time.perf_counter() - started) * 1000 + again.skipped_ms, again.skipped_ms


@pytest.mark.parametrize("way", [in_tasks, in_threads])
def test_calls_that_still_run_at_once_count_once_and_are_not_waited_for(model, way):
    latency, skipped = replayed_ms(way(3), record(model, way(3), 3, 60_000))
    assert 50_000 < skipped < 60_000 <= latency < 70_000


@pytest.mark.parametrize("way", [in_tasks, in_threads])
def test_calls_that_ran_at_once_and_now_run_in_turn_add_up(model, way):
    assert replayed_ms(way(1), record(model, way(3), 3, 80))[0] >= 240


def test_calls_in_turn_add_up_and_are_not_waited_for(model):
    assert 170_000 < replayed_ms(in_turn, record(model, in_turn, 1, 60_000))[1] <= 180_000


def test_calls_that_ran_in_turn_and_now_run_at_once_count_once(model):
    latency, _ = replayed_ms(in_tasks(3), record(model, in_tasks(1), 1, 60_000))
    assert 60_000 <= latency < 70_000


def test_own_work_beside_a_call_is_not_added_to_it(model):
    retrieved = threading.Event()
    model.answer = lambda asked: str(retrieved.wait(30) and time.sleep(0.05))

    def retrieve():
        time.sleep(0.2)
        retrieved.set()

    def target():
        with ThreadPoolExecutor() as pool:
            pool.submit(retrieve)
            requests.post(**sent("a"))

    calls = [replace(call, duration_ms=60_000) for call in watch(target).calls]
    assert 50_000 < replayed_ms(target, calls)[1] < 59_900


def test_a_stream_is_replayed_unless_a_piece_took_longer_than_the_client_waits(model):
    def ask(timeout):
        return lambda: requests.post(**sent("a", stream=True), timeout=timeout).text

    model.before_event = lambda number: time.sleep(0.1 * (number == 2))
    [call] = watch(ask(None)).calls
    assert call.longest_wait_ms >= 90
    model.before_event = lambda number: None
    slow = [replace(call, duration_ms=90_000, longest_wait_ms=20_000)]
    assert [watch(ask(limit), slow).calls[0].replayed for limit in (30, 10)] == ["approved", None]


def test_calls_of_another_process_count_once_in_whichever_order_they_arrive():
    """The gateway knows nothing of the application's threads, and has only the calls to go by."""
    live = StepClock(Background())
    starts = [live.begin_live(), live.begin_live()]
    first, second = (
        ModelCall("", duration_ms=60_000, overlap=live.end_live(start, answered=True))
        for start in starts
    )
    again = StepClock(Background())
    assert not again.skip_if_alone(second)
    waits = [again.pauses(second), again.pauses(first)]
    for _ in zip_longest(*waits):
        pass
    assert 59 < again.skipped <= 60
