"""Tells the harness where the timed interval lies, and waits each time until it has read its meters."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


def _mark(name: str) -> None:
    print(name, flush=True)
    sys.stdin.read(1)


@contextmanager
def timed() -> Iterator[None]:
    _mark("start")
    yield
    _mark("stop")
