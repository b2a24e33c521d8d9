"""Demosaicing, and local equalization."""

import functools

from . import kit

expressions = functools.partial(kit.expressions, is_new=True)

MOSAICS = "shapes=[(4, 6), (20, 64), (38, 22), (6, 2100)], channels=1"
for algorithm, tolerance in [("bilinear_ocv", 0), ("edgeaware_ocv", 0), ("gray_ocv", 1)]:
    for dtype in ("uint8", "uint16"):
        kit.expression(
            f"fn.debayer(k.images(np.{dtype}, {MOSAICS}), algorithm='{algorithm}', "
            "blue_position=ints([0, 0], [0, 1], [1, 0], [1, 1]))",
            tolerance,
            is_new=True,
        )
expressions(
    """
    fn.debayer(fn.crop(v, crop=[20, 16])[:, :, :, 0], blue_position=[0, 1])
    fn.clahe(k.images(channels=1), tiles_x=4, tiles_y=2, clip_limit=2.0)
    fn.clahe(x, tiles_x=3, tiles_y=8, clip_limit=40.0, luma_only=False)
    """
)
expressions("fn.clahe(x, tiles_x=2, tiles_y=2, clip_limit=3.0)", 2, outliers=0.002)
