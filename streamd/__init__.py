"""Knows who is looking from how their eyes move. docs/python.md describes this API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from streamd.api.control import allow_client as allow_client
    from streamd.api.control import challenge as challenge
    from streamd.api.control import claim as claim
    from streamd.api.control import revoke_client as revoke_client
    from streamd.api.control import status as status
    from streamd.api.enrolments import audit as audit
    from streamd.api.enrolments import enroll as enroll
    from streamd.api.enrolments import enroll_manifest as enroll_manifest
    from streamd.api.enrolments import forget as forget
    from streamd.api.enrolments import users as users
    from streamd.api.export import write_saccades as write_saccades
    from streamd.api.inspection import Inspection as Inspection
    from streamd.api.inspection import inspect as inspect
    from streamd.api.live import list_sources as list_sources
    from streamd.api.live import record as record
    from streamd.api.recordings import Identification as Identification
    from streamd.api.recordings import identify as identify
    from streamd.api.recordings import saccades as saccades
    from streamd.api.transfer import export_enrolments as export_enrolments
    from streamd.api.transfer import import_enrolments as import_enrolments
    from streamd.api.watching import replay as replay
    from streamd.api.watching import run as run
    from streamd.bus.subscriber import Subscriber as Subscriber
    from streamd.console.process import Console as Console
    from streamd.daemon.arrivals import StreamSettings as StreamSettings
    from streamd.enrolment.enrol import Enrolment as Enrolment
    from streamd.errors import StreamdError as StreamdError
    from streamd.evaluation.evaluate import evaluate as evaluate
    from streamd.evaluation.protocol import Protocol as Protocol
    from streamd.events import Event as Event
    from streamd.events import Saccade as Saccade
    from streamd.plant.devices import set_device as set_device
    from streamd.segmenter.rules import SegmenterRules as SegmenterRules
    from streamd.sources.array import ArraySource as ArraySource
    from streamd.sources.base import Interruption as Interruption
    from streamd.sources.base import Source as Source
    from streamd.sources.converter import Converter as Converter
    from streamd.sources.options import SourceOptions as SourceOptions
    from streamd.sources.outlet import play as play
    from streamd.sources.registry import read_recording as read_recording
    from streamd.store.database import User as User
    from streamd.training.train import train as train

# Imported on first use, so that `--help` and a subscriber do not pay for numba.
_NAMES = {
    "api.control": "allow_client challenge claim revoke_client status",
    "api.enrolments": "audit enroll enroll_manifest forget users",
    "api.export": "write_saccades",
    "api.inspection": "Inspection inspect",
    "api.live": "list_sources record",
    "api.recordings": "Identification identify saccades",
    "api.transfer": "export_enrolments import_enrolments",
    "api.watching": "replay run",
    "bus.subscriber": "Subscriber",
    "console.process": "Console",
    "daemon.arrivals": "StreamSettings",
    "enrolment.enrol": "Enrolment",
    "errors": "StreamdError",
    "evaluation.evaluate": "evaluate",
    "evaluation.protocol": "Protocol",
    "events": "Event Saccade",
    "plant.devices": "set_device",
    "segmenter.rules": "SegmenterRules",
    "sources.array": "ArraySource",
    "sources.base": "Interruption Source",
    "sources.converter": "Converter",
    "sources.options": "SourceOptions",
    "sources.outlet": "play",
    "sources.registry": "read_recording",
    "store.database": "User",
    "training.train": "train",
}
_HOMES = {name: module for module, names in _NAMES.items() for name in names.split()}

if not TYPE_CHECKING:
    __all__ = sorted(_HOMES)

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'streamd' has no attribute {name!r}")
        return getattr(import_module(f"streamd.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
