"""DALI's Numba operator, which Headrace leaves out."""

from .._compatibility import absent as _absent

_absent.fill(__name__, ["experimental", "fn", "fn.experimental"], _absent.NUMBA)
