"""Ranges, marks and capture windows. They do nothing unless Warpglass is recording the program."""

from __future__ import annotations

import ctypes
import functools
import inspect
import os
import sys
import threading
from collections.abc import AsyncGenerator, Callable, Generator
from contextlib import AbstractContextManager, nullcontext
from types import FrameType
from typing import Any, TypeVar, cast, overload

Function = TypeVar("Function", bound=Callable[..., Any])
Scope = AbstractContextManager[None]

_CAN_PAUSE = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _find_collector() -> ctypes.PyDLL | None:
    # The recorder preloads it. The calls are too short to be worth giving up the GIL.
    process = ctypes.PyDLL(None) if os.name == "posix" else None
    if process is None or not hasattr(process, "warpglass_push_range"):
        return None
    process.warpglass_start_range.restype = ctypes.c_uint64
    process.warpglass_end_range.argtypes = [ctypes.c_uint64]
    return process


_collector = _find_collector()


def _decorate(function: Function, scope: Scope, *, by_item: bool) -> Function:
    """A generator is in `scope` for its whole life or, `by_item`, while it makes each item."""
    whole, step = (nullcontext(), scope) if by_item else (scope, nullcontext())

    def call(*arguments: Any, **keywords: Any) -> Any:
        with scope:
            return function(*arguments, **keywords)

    async def coroutine(*arguments: Any, **keywords: Any) -> Any:
        with scope:
            return await function(*arguments, **keywords)

    def take_step(resume: Callable[[Any], Any], value: Any) -> Any:
        with step:
            return resume(value)

    def generator(*arguments: Any, **keywords: Any) -> Generator[Any, Any, Any]:
        inner = function(*arguments, **keywords)
        resume, value = inner.send, None
        with whole:
            while True:
                try:
                    made = [take_step(resume, value)]
                except StopIteration as stop:
                    return stop.value
                try:
                    # Holding on to the item would keep a batch in memory while the next is made.
                    resume, value = inner.send, (yield made.pop())
                except BaseException as error:
                    resume, value = inner.throw, error

    async def async_generator(*arguments: Any, **keywords: Any) -> AsyncGenerator[Any, Any]:
        inner = function(*arguments, **keywords)
        resume, value = inner.asend, None
        with whole:
            while True:
                try:
                    with step:
                        made = [await resume(value)]
                except StopAsyncIteration:
                    return
                try:
                    resume, value = inner.asend, (yield made.pop())
                except BaseException as error:
                    resume, value = inner.athrow, error

    kinds: list[tuple[bool, Callable[..., Any]]] = [
        (inspect.iscoroutinefunction(function), coroutine),
        (inspect.isgeneratorfunction(function), generator),
        (inspect.isasyncgenfunction(function), async_generator),
    ]
    wrapper = next((wrapper for is_it, wrapper in kinds if is_it), call)
    return cast(Function, functools.wraps(function)(wrapper))


def _frame_of_with() -> FrameType:
    """The frame whose `with` statement is running, past any context manager around ours."""
    frame = sys._getframe(2)
    while frame.f_back and frame.f_code.co_name in ("__enter__", "__exit__", "enter_context"):
        frame = frame.f_back
    return frame


class Range:
    def __init__(self, name: str) -> None:
        self._name = name.encode(errors="replace")
        # By frame, since threads and tasks may share this object. None is a pushed range.
        self._open: dict[int, list[int | None]] = {}

    def __enter__(self) -> None:
        if not _collector:
            return
        frame = _frame_of_with()
        started = None
        # Other code runs on this thread while a frame pauses, so its ranges do not nest.
        if frame.f_code.co_flags & _CAN_PAUSE:
            started = _collector.warpglass_start_range(self._name)
        else:
            _collector.warpglass_push_range(self._name)
        self._open.setdefault(id(frame), []).append(started)

    def __exit__(self, *_: object) -> None:
        if not _collector or not self._open:
            return
        key = id(_frame_of_with())
        key = key if key in self._open else list(self._open)[-1]
        started = self._open[key].pop()
        if not self._open[key]:
            del self._open[key]
        if started is None:
            _collector.warpglass_pop_range()
        else:
            _collector.warpglass_end_range(started)

    def __call__(self, function: Function) -> Function:
        return _decorate(function, self, by_item=True)


@overload
def range(name: str) -> Range: ...
@overload
def range(name: Function) -> Function: ...
def range(name: str | Function) -> Range | Function:
    """An NVTX range: `with range("step"):`, `@range("step")`, or a bare `@range`."""
    if isinstance(name, str):
        return Range(name)
    return Range(getattr(name, "__qualname__", type(name).__name__))(name)


def mark(name: str) -> None:
    """An NVTX mark at this moment."""
    if _collector:
        _collector.warpglass_mark(name.encode(errors="replace"))


class Capture:
    """The window is open while any thread or task is inside one of these."""

    _lock = threading.RLock()
    _inside = 0

    def __enter__(self) -> None:
        with Capture._lock:
            Capture._inside += 1
            if _collector and Capture._inside == 1:
                _collector.warpglass_capture(1)

    def __exit__(self, *_: object) -> None:
        with Capture._lock:
            Capture._inside -= 1
            if _collector and Capture._inside == 0:
                _collector.warpglass_capture(0)

    def __call__(self, function: Function) -> Function:
        return _decorate(function, self, by_item=False)


@overload
def capture() -> Capture: ...
@overload
def capture(function: Function) -> Function: ...
def capture(function: Function | None = None) -> Capture | Function:
    """The window that `warpglass profile -c cudaProfilerApi` records. Also a decorator."""
    return Capture() if function is None else Capture()(function)
