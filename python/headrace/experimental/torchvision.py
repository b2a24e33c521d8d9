"""DALI's copies of torchvision's transforms, which Headrace leaves out."""

from .._compatibility import absent as _absent

_absent.fill(__name__, ["v2", "v2.functional"], _absent.TORCHVISION)
