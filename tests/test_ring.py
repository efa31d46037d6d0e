import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from streamd.buffer.ring import OVERRUN, RingBuffer
from streamd.sources.base import Interruption


def numbered(first, last):
    return np.arange(first, last, dtype=float).repeat(3).reshape(-1, 3)


@given(st.lists(st.lists(st.integers(0, 40), max_size=4), max_size=10))
def test_every_sample_is_read_in_order_or_counted_as_lost(rounds):
    ring, written, lost = RingBuffer(32), 0, 0
    for sizes in rounds:
        for size in sizes:
            ring.write(numbered(written, written := written + size))
        chunks, kept = ring.read(), min(sum(sizes), 32)
        lost += sum(sizes) - kept
        if kept < sum(sizes):
            assert chunks.pop(0) is OVERRUN
        np.testing.assert_array_equal(np.concatenate([numbered(0, 0), *chunks]), numbered(written - kept, written))
    assert ring.overrun_samples == lost


def test_an_interruption_keeps_its_place():
    ring = RingBuffer(8)
    for chunk in (numbered(0, 2), Interruption("disconnected"), numbered(2, 5)):
        ring.write(chunk)
    before, interruption, after = ring.read()
    assert (len(before), interruption.reason, len(after)) == (2, "disconnected", 3)
