"""Makes PyTorch code faster on the CPU with one line.

fast = wick.compile(model)
with torch.inference_mode():
    y = fast(x)  # what model(x) returns, sooner
"""

from __future__ import annotations

import atexit
import os
import weakref
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, Generic, Literal, ParamSpec, TypeVar, get_args

import torch  # It loads the libraries that the extension needs.

from . import _native
from .report import Deviation, Event, Graph, Kernel, Report, Stats, make_report

__all__ = ["Compiled", "Deviation", "Event", "Graph", "Kernel", "Report", "Stats", "compile", "eager"]

# In the order of the C++ enumerations.
Dynamic = Literal["auto", "always", "never"]
Backend = Literal["jit", "reference"]
Precision = Literal["exact", "bf16", "int8", "int4"]

_Arguments = ParamSpec("_Arguments")
_Others = ParamSpec("_Others")
_Result = TypeVar("_Result")
_Other = TypeVar("_Other")

_native.start(torch.__path__[0] + os.sep, __path__[0] + os.sep)


def _tensors_in(values: Iterable[Any], depth: int = 0) -> Iterator[torch.Tensor]:
    """Those that lie deeper are treated as any captured tensor is, which is as right."""
    for value in values:
        if isinstance(value, torch.Tensor):
            yield value
        elif depth < 3 and isinstance(value, tuple | list | dict):
            yield from _tensors_in(value.values() if isinstance(value, Mapping) else value, depth + 1)


def _addresses(tensors: Iterable[torch.Tensor]) -> list[int]:
    with torch._C.DisableTorchFunction():
        return [tensor._cdata for tensor in tensors]


def _number_of(option: str, value: str, kind: Any) -> int:
    choices = get_args(kind)
    if value not in choices:
        raise ValueError(f"{option} is {value!r}, which is none of: {', '.join(choices)}")
    return choices.index(value)


class Compiled(Generic[_Arguments, _Result]):
    """What compile() returns. Threads may share it."""

    def __init__(self, original: Callable[_Arguments, _Result], weights: list[torch.Tensor], *options: object) -> None:
        self.original = original
        self._weights = weights
        parameters, buffers = self._find_weights()
        self._function = _native.make(*options, _addresses(parameters), _addresses(buffers))

    def _find_weights(self) -> tuple[list[torch.Tensor], list[torch.Tensor]]:
        owner = getattr(self.original, "__self__", self.original)  # Such as model.generate.
        if not isinstance(owner, torch.nn.Module):
            return self._weights, []
        return [*owner.parameters(), *self._weights], list(owner.buffers())

    def __call__(self, /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return self.run(self.original, *args, **kwargs)

    def run(self, body: Callable[_Others, _Other], /, *args: _Others.args, **kwargs: _Others.kwargs) -> _Other:
        """Calls another function with this one's cache and weights. It serves a module's other methods."""
        tensors = list(_tensors_in((*args, *kwargs.values())))
        # TorchScript would fuse operators where wick cannot see them.
        was_optimizing = torch._C._get_graph_executor_optimize(False)
        try:
            return _native.call(self._function, _addresses(tensors), body, args, kwargs)
        finally:
            torch._C._set_graph_executor_optimize(was_optimizing)

    def stats(self) -> Stats:
        """Totals since it was made."""
        return Stats(*_native.stats(self._function))

    def explain(self) -> Report:
        """The compiled graphs, and each cause of a fallback, a graph break or a recompile."""
        return make_report(*_native.explain(self._function))

    def wait(self) -> None:
        """With `background`, returns when nothing of this function is being compiled."""
        _native.wait(self._function)

    def seal(self) -> None:
        """Waits, and then never compiles again."""
        _native.seal(self._function)

    def reset(self) -> None:
        """Forgets compiled code and frozen weights, and unseals."""
        parameters, buffers = self._find_weights()
        _native.reset(self._function, _addresses(parameters), _addresses(buffers))


_in_background: weakref.WeakSet[Compiled[..., Any]] = weakref.WeakSet()


def _finish_compiling() -> None:
    """The compiling thread needs the GIL to let go of a weight, and cannot get it during a fork or an exit."""
    for function in list(_in_background):
        function.wait()


atexit.register(_finish_compiling)
os.register_at_fork(before=_finish_compiling)


def compile(
    function: Callable[_Arguments, _Result],
    /,
    *,
    name: str = "",
    dynamic: Dynamic = "auto",
    recompile_limit: int = 8,
    max_graphs: int = 256,
    fullgraph: bool = False,
    freeze_weights: bool = False,
    weights: Iterable[torch.Tensor] = (),
    backend: Backend = "jit",
    verify: bool = False,
    profile: bool = False,
    precision: Precision = "exact",
    background: bool = False,
) -> Compiled[_Arguments, _Result]:
    """Wraps a module, one of its methods, or any function. The options are those of wick::Options."""
    if not callable(function):
        raise TypeError(f"wick.compile takes a module or a function, not {type(function).__name__}")
    listed = [weights] if isinstance(weights, torch.Tensor) else list(weights)
    if not all(isinstance(weight, torch.Tensor) for weight in listed):
        raise TypeError("weights must hold only tensors")
    choices = (("dynamic", dynamic, Dynamic), ("backend", backend, Backend), ("precision", precision, Precision))
    flags = fullgraph, freeze_weights, verify, profile, background
    compiled = Compiled(
        function, listed, name, *(_number_of(*each) for each in choices), recompile_limit, max_graphs, *flags
    )
    if background:
        _in_background.add(compiled)
    return compiled


def eager(body: Callable[_Others, _Other], /, *args: _Others.args, **kwargs: _Others.kwargs) -> _Other:
    """Inside a compiled call: runs the pending tensor work, and then calls a function without tracing it."""
    return _native.eager(lambda: body(*args, **kwargs))
