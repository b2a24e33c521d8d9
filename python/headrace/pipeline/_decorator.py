import functools
import inspect
from collections.abc import Callable
from typing import Any, overload

from ._pipeline import Pipeline

_Factory = Callable[..., Pipeline]
_PIPELINE_ARGUMENTS = set(inspect.signature(Pipeline).parameters)


def _make_factory(function: Callable[..., Any], defaults: dict[str, Any]) -> _Factory:
    own_arguments = inspect.signature(function).parameters

    @functools.wraps(function)
    def factory(*arguments: Any, **keywords: Any) -> Pipeline:
        # As in DALI, a name that the function declares goes to it alone.
        names = (keywords.keys() & _PIPELINE_ARGUMENTS) - own_arguments.keys()
        pipeline = Pipeline(**{**defaults, **{name: keywords.pop(name) for name in names}})
        with pipeline:
            outputs = function(*arguments, **keywords)
            pipeline.set_outputs(*(outputs if isinstance(outputs, tuple | list) else [outputs]))
        return pipeline

    return factory


@overload
def pipeline_def(fn: Callable[..., Any], **pipeline_kwargs: Any) -> _Factory: ...
@overload
def pipeline_def(**pipeline_kwargs: Any) -> Callable[[Callable[..., Any]], _Factory]: ...
def pipeline_def(fn: Callable[..., Any] | None = None, **pipeline_kwargs: Any) -> Any:
    """Turns a function that returns nodes into one that returns a `Pipeline`.

    `Pipeline`'s arguments may be given here, or when the result is called.
    """
    if fn is None:
        return functools.partial(_make_factory, defaults=pipeline_kwargs)
    return _make_factory(fn, pipeline_kwargs)
