import configparser
import os
import uuid

import numpy as np
import pytest

from streamd import Interruption, SourceOptions, StreamdError
from streamd.sources.liblsl import load_pylsl
from streamd.sources.registry import open_source

SCREEN = {"screen_mm": (400, 300), "screen_px": (800, 600), "distance_mm": 200}


@pytest.fixture
def outlets():
    """Makes outlets, and holds them in `made` until the test ends."""
    pylsl = load_pylsl()

    def make(name, channels):
        info = pylsl.StreamInfo(name, "Gaze", len(channels), 250, "float32", uuid.uuid4().hex)
        described = info.desc().append_child("channels")
        for channel in channels:
            node = described.append_child("channel")
            for field, value in channel.items():
                node.append_child_value(field, value)
        make.made.append(pylsl.StreamOutlet(info))

    make.made = []
    yield make
    make.made.clear()


def next_news(chunks):
    return next(chunk for chunk in chunks if isinstance(chunk, Interruption) or len(chunk))


def labelled(*labels, **fields):
    return [{"label": label, **fields} for label in labels]


BY_TYPE = [{"type": kind, "eye": eye, "unit": "pixels"} for eye in ("right", "left") for kind in ("ScreenX", "ScreenY")]


def test_our_settings_are_the_loopback_reference(data):
    ours, reference = configparser.ConfigParser(), configparser.ConfigParser()
    assert ours.read(os.environ["LSLAPICFG"])
    assert reference.read(data.parent / "lsl_api.cfg")
    assert [dict(ours[name]) for name in ("ports", "multicast")] == [
        dict(reference[name]) for name in ("ports", "multicast")
    ]
    assert ours["lab"]["KnownPeers"] == reference["lab"]["KnownPeers"]


@pytest.mark.parametrize(
    ("channels", "options", "sample"),
    [
        (BY_TYPE, SCREEN, [1, 1, 800, 300]),
        (BY_TYPE, {**SCREEN, "eye": "right"}, [800, 300, 1, 1]),
        (labelled("left_pupil", "left_x", "left_y", unit="screencoords"), SCREEN, [3, 1, 0.5]),
        ([{}, {}, {}], {"columns": ("3", "2"), "units": ("deg",)}, [7, 0, 45]),
    ],
    ids=["pixels by type", "the other eye", "fractions by label", "no metadata"],
)
def test_gaze_arrives_in_degrees(outlets, channels, options, sample):
    outlets("tracker", channels)
    with open_source("lsl", SourceOptions(**options)) as source:
        outlets.made[0].push_sample(sample, 1234.5)
        np.testing.assert_allclose(next_news(source.chunks()), [[1234.5, 45, 0]])
        assert source.origin == "live"


def test_two_streams_are_never_guessed_between(outlets):
    for name in ("one", "two"):
        outlets(name, labelled("x_deg", "y_deg"))
    with pytest.raises(StreamdError, match=r"2 LSL streams match lsl: one .* two .* lsl:NAME"):
        open_source("lsl")
    with open_source("lsl:two") as source:
        assert source.name == "lsl:two"


def test_an_absent_stream_lists_those_in_sight(outlets):
    outlets("other", labelled("x_deg", "y_deg"))
    with pytest.raises(StreamdError, match=r"No LSL stream named 'wanted'.* In sight: other"):
        open_source("lsl:wanted", SourceOptions(wait_s=0.1))


def test_a_restart_is_reported_and_survived(outlets):
    outlets("tracker", labelled("x_deg", "y_deg"))
    with open_source("lsl") as source:
        chunks = source.chunks()
        outlets.made.clear()
        assert next_news(chunks) == Interruption("disconnected")
        outlets("tracker", labelled("y_deg", "x_deg"))
        while not len(samples := next(chunks)):
            outlets.made[0].push_sample([2, 1])
        assert samples[0, 1:].tolist() == [1, 2]
