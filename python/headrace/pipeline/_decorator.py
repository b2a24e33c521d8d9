import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from .. import _conditionals
from ._debug import DebugPipeline
from ._definition import as_outputs
from ._pipeline import Pipeline

_Factory = Callable[..., Pipeline]
_PIPELINE_ARGUMENTS = {*inspect.signature(Pipeline).parameters, "debug", "enable_conditionals"}


def _make_factory(function: Callable[..., Any], defaults: dict[str, Any]) -> _Factory:
    own_arguments = inspect.signature(function).parameters

    @functools.wraps(function)
    def factory(*arguments: Any, **keywords: Any) -> Pipeline:
        # As in DALI, a name that the function declares goes to it alone.
        names = (keywords.keys() & _PIPELINE_ARGUMENTS) - own_arguments.keys()
        options = {**defaults, **{name: keywords.pop(name) for name in names}}
        graph = function
        if options.pop("enable_conditionals", False):
            graph = _conditionals.convert_or_explain(function)
        if options.pop("debug", False):
            return DebugPipeline(functools.partial(graph, *arguments, **keywords), **options)
        with Pipeline(**options) as pipeline:
            pipeline.set_outputs(*as_outputs(graph(*arguments, **keywords)))
        return pipeline

    return factory


@overload
def pipeline_def(fn: Callable[..., Any], **pipeline_kwargs: Any) -> _Factory: ...
@overload
def pipeline_def(**pipeline_kwargs: Any) -> Callable[[Callable[..., Any]], _Factory]: ...
def pipeline_def(fn: Callable[..., Any] | None = None, **pipeline_kwargs: Any) -> Any:
    """Turns a function that returns nodes into one that returns a `Pipeline`.

    `Pipeline`'s arguments may be given here, or when the result is called. So may these:

    enable_conditionals: `if` on a node chooses a branch for each sample.
    debug: The function runs for every batch, and each operator runs as it is called.
    """
    if fn is None:
        return functools.partial(_make_factory, defaults=pipeline_kwargs)
    return _make_factory(fn, pipeline_kwargs)
