from concurrent.futures import ThreadPoolExecutor
from functools import partial
from time import sleep
from types import SimpleNamespace

from itiviz.backend.resident import Resident


def load(loads, name, size):
    loads.append(name)
    sleep(0.01)
    return SimpleNamespace(size=size)


def test_the_least_recently_used_goes_first_and_an_oversized_one_stays_alone():
    resident, loads = Resident(lambda: 10), []
    for name in "abacabXXa":
        resident.get(name, partial(load, loads, name, 99 if name == "X" else 4))
    assert "".join(loads) == "abcbXa"


def test_visitors_who_arrive_together_share_one_load():
    resident, loads = Resident(lambda: 10), []
    with ThreadPoolExecutor(4) as pool:
        got = list(pool.map(lambda _: resident.get("a", partial(load, loads, "a", 1)), range(4)))
    assert loads == ["a"]
    assert all(item is got[0] for item in got)
