"""A live EyeLink, through SR Research's pylink."""

import contextlib
import ipaddress
import math
import sys
import threading
import time
from abc import abstractmethod
from collections.abc import Iterator

import numpy as np

from streamd import Interruption, Source, SourceOptions, StreamdError
from streamd_eyelink.samples import HALF_MILLISECOND, PAUSE, Floats, Samples

_POLL_S, _RETRY_S, _REPLY_S = 0.001, 0.5, 0.5
_MOST_SAMPLES = 2000  # in one chunk

_link_in_use = threading.Lock()  # pylink has one link for each process


class _Link(Source):
    live = True

    def __init__(self, typed: str, options: SourceOptions) -> None:
        self.name, self._options = typed, options
        scheme, _, self._address = typed.partition(":")
        try:
            ipaddress.IPv4Address(self._address)
        except ValueError:
            raise StreamdError(f"{typed} has no tracker address. Give it, as in {scheme}:100.1.1.1.") from None
        with contextlib.redirect_stdout(sys.stderr):  # it prints its version
            import pylink
        if not _link_in_use.acquire(blocking=False):
            raise StreamdError(f"{typed} is a second EyeLink, and pylink allows one. Run a daemon for each.")
        # Unlike `EyeLink`, this class neither connects nor rewrites the tracker's settings when it is made.
        self._pylink, self._tracker, self._open = pylink, pylink.EyeLinkListener(), True
        deadline = time.monotonic() + options.patience_s
        while cause := self._try_to_connect():
            if time.monotonic() > deadline:
                self.close()
                raise StreamdError(f"{typed} did not connect in {options.patience_s:g} s ({cause}). {self._advice}")
            time.sleep(_RETRY_S)

    _advice: str

    @abstractmethod
    def _connect(self) -> int:
        """Returns pylink's status, or raises its error."""

    @abstractmethod
    def _begin_block(self) -> None: ...

    def _try_to_connect(self) -> str:
        """Returns the cause of a failure."""
        try:
            if status := self._connect():
                return f"link error {status}"
        except RuntimeError as error:
            return str(error) or "link error"
        self._samples = Samples(self.name, self._options, self._ask("screen_pixel_coords"), live=True)
        self.description = self._samples.converter.description
        return ""

    def _ask(self, variable: str) -> str:
        deadline = time.monotonic() + _REPLY_S
        with contextlib.suppress(RuntimeError):
            self._tracker.readRequest(variable)
            while time.monotonic() < deadline:
                if reply := self._tracker.readReply():
                    return str(reply)
                time.sleep(_POLL_S)
        return ""

    def chunks(self) -> Iterator[Floats | Interruption]:
        recording = False
        while True:
            connected = self._tracker.isConnected() > 0
            now_recording = connected and self._tracker.getTrackerMode() == self._pylink.EL_RECORD_MODE
            if recording:  # even if it has just stopped: the end of the trial is still in the queue
                yield from self._drain()
            if not connected:
                yield Interruption("disconnected")
                while self._try_to_connect():
                    yield np.empty((0, 3))
                    time.sleep(_RETRY_S)
            elif now_recording and not recording:
                self._begin_block()
                self._samples.converter.restart()
            elif not now_recording:
                yield PAUSE if recording else np.empty((0, 3))
            recording = now_recording
            time.sleep(_POLL_S)

    def _drain(self) -> Iterator[Floats | Interruption]:
        """Every item in the queue. Asking for the newest sample would skip some."""
        rows: list[tuple[float, ...]] = []
        while True:
            kind = self._tracker.getNextData()
            if kind == self._pylink.SAMPLE_TYPE:
                sample = self._tracker.getFloatData()
                time_ms = sample.getTime()
                time_ms += 0.5 if sample.getFlags() & HALF_MILLISECOND and time_ms % 1 == 0 else 0
                left, right = (
                    eye.getGaze() if eye else (math.nan, math.nan)
                    for eye in (sample.getLeftEye(), sample.getRightEye())
                )
                rows.append((time_ms, *left, *right, *(sample.getPPD() or (0, 0))))
            if kind in (0, self._pylink.LOSTDATAEVENT) or len(rows) == _MOST_SAMPLES:
                yield self._samples(np.array(rows, np.float64)) if rows else np.empty((0, 3))
                rows = []
            if kind == self._pylink.LOSTDATAEVENT:
                yield Interruption("overrun")
            elif kind == 0:
                return

    def close(self) -> None:
        if self._open:
            self._open = False
            with contextlib.suppress(RuntimeError):
                self._tracker.close()
            _link_in_use.release()


class Listening(_Link):
    """`eyelink:ADDRESS` listens beside a running experiment, and changes nothing on the tracker."""

    _advice = "Start the experiment first, since this listens beside it; or take the link with eyelink-own:ADDRESS."

    def _connect(self) -> int:
        self._tracker.setAddress(self._address)
        return int(self._tracker.broadcastOpen() or 0)

    def _begin_block(self) -> None:
        self._tracker.resetData()
        self._tracker.dataSwitch(self._pylink.RECORD_LINK_SAMPLES | self._pylink.RECORD_LINK_EVENTS)


class Owning(_Link):
    """`eyelink-own:ADDRESS` takes the link if it is free, and starts the tracker recording to the link alone."""

    _advice = "Check the address and the cable. If an experiment holds the link, listen with eyelink:ADDRESS."

    def _connect(self) -> int:
        self._tracker.open(self._address, 1)  # 1: never displace another computer
        self._tracker.sendCommand("link_sample_data = LEFT,RIGHT,GAZE,GAZERES,AREA,STATUS")
        if status := int(self._tracker.startRecording(0, 0, 1, 1) or 0):
            self._tracker.close()
        return status

    def _begin_block(self) -> None:
        pass

    def close(self) -> None:
        if self._open and self._tracker.isConnected() == 1:
            with contextlib.suppress(RuntimeError):
                self._tracker.stopRecording()
        super().close()
