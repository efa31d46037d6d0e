"""The log on standard error: sentences for people, or JSON Lines for a collector."""

import json
import logging

_handler = logging.StreamHandler()


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return json.dumps(
            {
                "unix_s": record.created,
                "level": record.levelname.lower(),
                "logger": record.name,
                "message": record.getMessage(),
            }
        )


def start_log() -> logging.Logger:
    log = logging.getLogger("streamd")
    log.addHandler(_handler)
    log.setLevel(logging.INFO)
    return log


def format_log(name: str | None) -> None:
    _handler.setFormatter(_JsonLines() if name == "json" else None)
