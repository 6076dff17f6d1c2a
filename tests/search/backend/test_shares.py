"""How a cluster is divided and which nodes a search uses, without starting Ray."""

import sys
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from search.backend.messages import Needs
from search.backend.ray import nodes
from search.backend.ray.shares import Claim, Room, fair_shares, free_room
from search.backend.ray.trial import CannotImport, ImportWatch
from search.running.options import Options
from spaces.errors import InputError

GB = 10**9
TWO_NODES = {"a": Room(6, 12 * GB), "b": Room(6, 12 * GB)}


def claim(held=None, most=None, memory=GB, on="ab"):
    return Claim(0.0, most, memory, list(on), held or {})


@pytest.mark.parametrize(
    ("claims", "totals"),
    [
        ([claim()], [12]),
        ([claim({"a": 6, "b": 6}), claim()], [6, 6]),
        ([claim({"a": 6}), claim({"b": 6}), claim()], [4, 4, 4]),
        ([claim({"a": 6, "b": 6}), claim(most=2), claim()], [5, 2, 5]),
        ([claim({"a": 6, "b": 6}), claim(on="b")], [6, 6]),
        ([claim(memory=5 * GB)], [4]),
        ([claim({"a": 6, "b": 6}, memory=2 * GB), claim(memory=5 * GB)], [4, 3]),
        ([claim({"a": 6}, on="a"), claim({"a": 6}, on="a")], [3, 3]),
    ],
)
def test_searches_get_equal_parts_of_what_they_can_use(claims, totals):
    shares = fair_shares(TWO_NODES, {str(number): one for number, one in enumerate(claims)})
    assert [share.total() for share in shares.values()] == totals


def test_a_search_with_one_cpu_keeps_it():
    shares = fair_shares({"a": Room(1, GB)}, {"late": claim(), "running": claim({"a": 1})})
    assert shares == {"late": {}, "running": {"a": 1}}


CLAIMS = st.builds(
    claim,
    st.dictionaries(st.sampled_from("abc"), st.integers(1, 6)),
    st.none() | st.integers(0, 9),
    st.sampled_from([0, GB, 5 * GB]),
    st.sampled_from(["a", "b", "ab"]),
)


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.dictionaries(st.sampled_from("wxyz"), CLAIMS))
def test_shares_fit_the_nodes_and_settle(claims):
    for _ in range(4):
        shares = fair_shares(TWO_NODES, claims)
        claims = {search: one._replace(held=dict(shares[search])) for search, one in claims.items()}
        assert all(min(room) >= 0 for room in free_room(TWO_NODES, claims.values()).values())
        for one in claims.values():
            assert set(one.held) <= set(one.nodes)
            assert one.most is None or sum(one.held.values()) <= one.most
    assert fair_shares(TWO_NODES, claims) == {search: Counter(one.held) for search, one in claims.items()}


@pytest.fixture
def nodes_for(monkeypatch):
    alive = {
        "head": nodes.Node("", 0, Room(0, 64 * GB), False, {}),
        "small": nodes.Node("", 0, Room(4, 2 * GB), False, {"disk": "ssd"}),
        "gpu": nodes.Node("", 0, Room(4, 8 * GB), True, {"disk": "hdd"}),
    }
    monkeypatch.setattr(nodes, "_alive", lambda: alive)
    monkeypatch.setattr(nodes, "_has_autoscaler", lambda: False)
    monkeypatch.setattr(nodes, "memory_of_node_types", list)
    return lambda memory, labels: nodes.Nodes(Needs((), memory, labels), print)


@pytest.mark.parametrize(
    ("memory", "labels", "node"),
    [(GB, {}, "small"), (3 * GB, {}, "gpu"), (GB, {"disk": "hdd"}, "gpu"), (GB, {"disk": "!ssd"}, "gpu")],
)
def test_a_gpu_node_is_used_only_if_no_other_will_do(nodes_for, memory, labels, node):
    assert nodes_for(memory, labels).usable() == [node]


@pytest.mark.parametrize(
    ("memory", "labels", "words"),
    [(9 * GB, {}, "needs 9.00 GB .* offers 8.00 GB"), (GB, {"disk": "tape"}, "labels are: disk=hdd, disk=ssd")],
)
def test_a_search_that_no_node_suits_is_refused(nodes_for, memory, labels, words):
    with pytest.raises(InputError, match=words):
        nodes_for(memory, labels).check()


@pytest.mark.parametrize("labels", [["ssd"], ["disk="], ["disk=a b"], ["disk=ssd", "disk=hdd"]])
def test_a_malformed_label_is_refused(labels):
    with pytest.raises(InputError, match="--node-label"):
        Options.of({"node_label": labels})


def test_a_library_is_blamed_once_a_fit_has_failed_to_import_it(tmp_path, monkeypatch):
    (tmp_path / "half_installed.py").write_text("raise OSError('libgomp is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    watch = ImportWatch(["half_installed"])
    monkeypatch.setattr(sys, "meta_path", [watch, *sys.meta_path])
    watch.check()
    with pytest.raises(OSError):
        __import__("half_installed")
    with pytest.raises(CannotImport, match=r"half_installed .*libgomp"):
        watch.check()
