"""Ranges, marks and capture windows. They do nothing unless Warpglass is recording the program."""

from __future__ import annotations

import ctypes
import functools
import inspect
import os
from collections.abc import Callable
from contextlib import ContextDecorator
from typing import Any, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])


def _find_collector() -> ctypes.PyDLL | None:
    # The recorder preloads it. The calls are too short to be worth giving up the GIL.
    process = ctypes.PyDLL(None) if os.name == "posix" else None
    if process is None or not hasattr(process, "warpglass_push_range"):
        return None
    process.warpglass_start_range.restype = ctypes.c_uint64
    process.warpglass_end_range.argtypes = [ctypes.c_uint64]
    return process


_collector = _find_collector()


class Range:
    def __init__(self, name: str) -> None:
        self._name = name.encode(errors="replace")

    def __enter__(self) -> None:
        if _collector:
            _collector.warpglass_push_range(self._name)

    def __exit__(self, *_: object) -> None:
        if _collector:
            _collector.warpglass_pop_range()

    def __call__(self, function: Function) -> Function:
        @functools.wraps(function)
        def in_range(*arguments: Any, **keywords: Any) -> Any:
            with self:
                return function(*arguments, **keywords)

        # Coroutines take turns on one thread, so their ranges do not nest.
        @functools.wraps(function)
        async def in_start_end_range(*arguments: Any, **keywords: Any) -> Any:
            started = _collector.warpglass_start_range(self._name) if _collector else 0
            try:
                return await function(*arguments, **keywords)
            finally:
                if _collector:
                    _collector.warpglass_end_range(started)

        is_coroutine = inspect.iscoroutinefunction(function)
        return cast(Function, in_start_end_range if is_coroutine else in_range)


@overload
def range(name: str) -> Range: ...
@overload
def range(name: Function) -> Function: ...
def range(name: str | Function) -> Range | Function:
    """An NVTX range: `with range("step"):`, `@range("step")`, or a bare `@range`."""
    return Range(name) if isinstance(name, str) else Range(name.__qualname__)(name)


def mark(name: str) -> None:
    """An NVTX mark at this moment."""
    if _collector:
        _collector.warpglass_mark(name.encode(errors="replace"))


class Capture(ContextDecorator):
    def __enter__(self) -> None:
        if _collector:
            _collector.warpglass_capture(1)

    def __exit__(self, *_: object) -> None:
        if _collector:
            _collector.warpglass_capture(0)


def capture() -> Capture:
    """The window that `warpglass profile -c cudaProfilerApi` records. Also a decorator."""
    return Capture()
