"""Handing a connection to another process, in Linux's way and in that of macOS."""

from multiprocessing import Pipe

import pytest

from search.backend import channels


@pytest.mark.parametrize("waits", [False, True])
def test_a_connection_that_is_handed_over_works_and_then_ends(monkeypatch, waits):
    monkeypatch.setattr(channels, "WAITS_FOR_RECEIPT", waits)
    (sender, receiver), (ours, theirs) = Pipe(), Pipe()
    channels.hand_over(sender, "a worker", theirs)
    assert receiver.recv() == "a worker"
    with channels.take_over(receiver) as taken:
        taken.send("hello")
    assert ours.recv() == "hello" and ours.poll(30)
    with pytest.raises(EOFError):
        ours.recv()
