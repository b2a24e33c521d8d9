"""Handing one batch to JAX."""

from typing import Any

import jax


def _as_jax(batch: Any, keep: int | None = None) -> Any:
    array = jax.dlpack.from_dlpack(batch._as_ready_tensor())
    return array if keep is None else array[:keep]
