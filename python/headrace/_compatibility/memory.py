"""DALI's settings for its buffers. Headrace's pools size themselves, so these have no effect."""

_settings = {"host growth": 1.1, "device growth": 1.1, "shrinking": 0.5}


def GetHostBufferGrowthFactor() -> float:
    return _settings["host growth"]


def GetDeviceBufferGrowthFactor() -> float:
    return _settings["device growth"]


def GetHostBufferShrinkThreshold() -> float:
    return _settings["shrinking"]


def SetHostBufferGrowthFactor(factor: float, /) -> None:
    _settings["host growth"] = factor


def SetDeviceBufferGrowthFactor(factor: float, /) -> None:
    _settings["device growth"] = factor


def SetBufferGrowthFactor(factor: float, /) -> None:
    _settings["host growth"] = _settings["device growth"] = factor


def SetHostBufferShrinkThreshold(threshold: float, /) -> None:
    _settings["shrinking"] = threshold


def PreallocateDeviceMemory(bytes: int, device_id: int = -1) -> None:
    """A pool takes memory for its first batch, and then keeps it."""


def PreallocatePinnedMemory(bytes: int) -> None:
    """A pool takes memory for its first batch, and then keeps it."""


def ReleaseUnusedMemory() -> None:
    """A pipeline's memory is released as soon as it and its outputs have gone."""
