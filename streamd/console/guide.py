"""A guided enrolment: the signal check, then each task until it has given enough, then the verdict."""

import threading
from collections.abc import Callable

from streamd.api.enrolments import enroll
from streamd.api.inspection import inspect
from streamd.console.settings import Settings
from streamd.enrolment.checks import TwoPeopleError
from streamd.enrolment.gather import ENOUGH_SACCADES, until_enough
from streamd.errors import StreamdError
from streamd.matcher.model import load_model
from streamd.pipeline.warmup import warm_up
from streamd.sources.array import ArraySource
from streamd.sources.base import Source
from streamd.store.database import checked_name

TASKS = {"reading": ENOUGH_SACCADES, "dots": 100}  # saccades; each is some 45 s. A challenge is compared with the dots.

_CHECK_S = 5.0
_MOST_MISSING = 0.5


class _CancelledError(Exception):
    pass


class Guide:
    """It runs in a thread, and tells the page each step. Nothing is stored before the last."""

    def __init__(
        self, settings: Settings, source: Callable[[], Source], name: str, replace: bool, send: Callable[..., None]
    ) -> None:
        self._settings, self._source, self._send = settings, source, send
        self._name, self._replace = checked_name(name), replace
        self._go_on, self._cancelled = threading.Event(), False
        threading.Thread(target=self._run, daemon=True).start()

    def go_on(self) -> None:
        self._go_on.set()

    def cancel(self) -> None:
        self._cancelled = True
        self._go_on.set()

    def _run(self) -> None:
        try:
            self._model = load_model(self._settings.model)
            warm_up(self._model)
            self._check()
            with self._source() as source:
                recordings = [self._gather(source, task) for task in TASKS]
            try:
                self._save(recordings, force=False)
            except TwoPeopleError as error:
                self._ask("doubt", doubt=error.doubt)
                self._save(recordings, force=True)
        except _CancelledError:
            pass
        except StreamdError as error:
            if not self._cancelled:
                self._send("enrolment", step="failed", error=str(error))

    def _check(self) -> None:
        self._tell("checking")
        signal = inspect(self._source(), seconds=_CHECK_S, model=self._model)
        if signal["missing_fraction"] > _MOST_MISSING or not signal["saccades"]:
            raise StreamdError(
                f"The tracker saw {signal['saccades']} saccades, and lost the eye for {signal['missing_fraction']:.0%} "
                "of the time. Check the seating and the calibration, and try again."
            )
        self._ask("checked", signal=signal)

    def _gather(self, source: Source, task: str) -> ArraySource:
        gathered = 0

        def report(saccades: int) -> None:
            nonlocal gathered
            gathered = saccades
            self._tell(task, saccades=saccades, wanted=TASKS[task])

        report(0)
        samples = until_enough(self._model, source, TASKS[task], report)
        if gathered < TASKS[task]:
            raise StreamdError(
                f"The stream broke off, or the eyes stopped moving, after {gathered} of {TASKS[task]} saccades. "
                "Nothing was stored. Check the tracker, and try again."
            )
        return ArraySource(samples, f"The gaze from the {task}")

    def _save(self, recordings: list[ArraySource], force: bool) -> None:
        self._tell("saving")
        store, replace = self._settings.store, self._replace
        enrolment = enroll(self._name, *recordings, store=store, model=self._model, replace=replace, force=force)
        self._tell("done", enrolment=enrolment)

    def _ask(self, step: str, **fields: object) -> None:
        self._go_on.clear()
        self._tell(step, **fields)
        self._go_on.wait()

    def _tell(self, step: str, **fields: object) -> None:
        if self._cancelled:
            raise _CancelledError
        self._send("enrolment", step=step, **fields)
