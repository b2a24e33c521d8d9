"""DALI's DataLoader proxy is not implemented. Scripts that only import it still run."""

from typing import Any


class _NotImplemented:
    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        raise NotImplementedError(
            f"Headrace does not have {__name__}.{type(self).__name__}. "
            "Read with fn.readers.file or fn.external_source, and use DALIGenericIterator."
        )


class DALIServer(_NotImplemented):
    pass


class DataLoader(_NotImplemented):
    pass
