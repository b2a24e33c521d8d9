"""An iterator for the CLU library, which can look at its next batch and describes its arrays."""

import concurrent.futures
import threading
from collections.abc import Callable, Sequence
from typing import Any

import jax
import numpy as np
from clu.data.dataset_iterator import ArraySpec

from ..base_iterator import Outputs
from .iterator import DALIGenericIterator, _decorate

__all__ = ["DALIGenericPeekableIterator", "get_spec_for_array", "peekable_data_iterator"]


def get_spec_for_array(jax_array: Any) -> Any:
    return ArraySpec(dtype=jax_array.dtype, shape=jax_array.shape)


class DALIGenericPeekableIterator(DALIGenericIterator):
    """A `DALIGenericIterator` whose arrays must keep their shapes and types.

    A batch that has only been peeked at is not yet counted by `checkpoints`.
    """

    _element_spec: dict[str, Any] | None = None
    _is_real: Any = None  # of the batch that was made last
    _was_real: Any = None  # of the one that was returned last

    def _convert_all(self, outputs: Outputs) -> dict[str, Any]:
        arrays = super()._convert_all(outputs)
        found = {name: get_spec_for_array(array) for name, array in arrays.items()}
        self._element_spec = self._element_spec or found
        if found != self._element_spec:
            raise ValueError(f"the outputs have changed from {self._element_spec} to {found}")
        places = self._step * self.batch_size + np.arange(self.batch_size)
        counts = self._real if self._has_epochs() else [np.inf] * len(self._pipes)
        self._is_real = [places < count for count in counts]
        return arrays

    def peek(self) -> dict[str, Any]:
        """What `next` will return."""
        with self._handover.lock.current:
            result = self._handover.first() or self._commit_next(self._convert_all)
        if result.error is not None:
            raise result.error
        arrays: dict[str, Any] = result.value
        return arrays

    def peek_async(self) -> concurrent.futures.Future[dict[str, Any]]:
        future: concurrent.futures.Future[dict[str, Any]] = concurrent.futures.Future()

        def peek() -> None:
            try:
                future.set_result(self.peek())
            except Exception as error:
                future.set_exception(error)

        threading.Thread(target=peek).start()
        return future

    def __next__(self) -> dict[str, Any]:
        with self._handover.lock.current:
            arrays = super().__next__()
            self._was_real = self._is_real
        return arrays

    @property
    def element_spec(self) -> dict[str, Any] | None:
        if self._element_spec is None:
            self.peek()
        return self._element_spec

    @property
    def is_nonpadding(self) -> Any:
        """For each sample of the last batch, whether it belongs to the epoch."""
        if self._was_real is None:
            raise RuntimeError("no batch has been taken yet")
        return self._join("is_nonpadding", [jax.numpy.asarray(part) for part in self._was_real])


def peekable_data_iterator(
    pipeline_fn: Callable[..., Any] | None = None, output_map: Sequence[str] = (), **options: Any
) -> Any:
    """Like `data_iterator`, for a `DALIGenericPeekableIterator`."""
    return _decorate(DALIGenericPeekableIterator, pipeline_fn, output_map=output_map, **options)
