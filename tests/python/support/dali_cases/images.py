"""Colour, filters, masks and warps."""

from .kit import expressions

expressions(
    """
    fn.brightness(x, brightness=1.3, brightness_shift=-0.1), fn.contrast(x, contrast=1.7)
    fn.brightness(as_(x, 'INT16'), brightness=each(0, 1, 2, 3))
    fn.contrast(k.images(channels=1), contrast=each(0, 1, 2, 3), contrast_center=each(9, 50, 0, 1))
    fn.hue(x, hue=70), fn.hue(as_(x, 'INT16'), hue=each(-400, 0, 10, 180))
    fn.saturation(x, saturation=1.8), fn.saturation(x, saturation=each(0, 1, 0.3, 5))
    fn.experimental.equalize(x & x[:, ::-1]), fn.experimental.equalize(x)
    """,
    1,
)
expressions(
    """
    fn.brightness(f, brightness=0.4, brightness_shift=0.2), fn.contrast(f, contrast=0.3)
    fn.hue(f, hue=-30), fn.saturation(f, saturation=0.2)
    fn.brightness(x, brightness=0.4, dtype=FLOAT), fn.hue(x, hue=10, dtype=FLOAT) / 255
    """,
    1e-4,
)
expressions("""
    fn.experimental.equalize(k.images(channels=1)), fn.experimental.equalize(x[:, :, 0])
    fn.experimental.equalize(x & np.uint8(0)), fn.experimental.equalize(x & np.uint8(129))
    fn.grid_mask(x, tile=16), fn.grid_mask(f, tile=8, ratio=0.3, shift_x=2.5, shift_y=-1.25)
""")
expressions(
    """
    fn.grid_mask(x, tile=n + 9, ratio=each(0.2, 0.4, 0.6, 0.8), angle=each(0.1, -1, 2, 3))
    """,
    outliers=0.002,  # a pixel on a square's edge
)

expressions(
    """
    fn.experimental.filter(x, np.float32([[0, -1, 0], [-1, 5, -1], [0, -1, 0]]))
    fn.experimental.filter(x, each([[1]], [[0.2, 0.8]], np.ones((4, 3)) / 12, np.eye(5) / 5))
    fn.experimental.filter(x, np.float32([[0.1, 0.2], [0.3, 0.4]]), anchor=[0, 1])
    fn.experimental.filter(as_(x, 'INT16'), np.float32([[1, -2, 3]]), anchor=ints(*[[0, 2]] * 4))
    fn.experimental.filter(x, np.eye(3, 5, dtype=np.float32), mode='valid', dtype=FLOAT)
    fn.experimental.filter(x[:, :, 0], np.eye(3, dtype=np.float32) / 3)
    [fn.experimental.filter(x, np.eye(7, dtype=np.float32) / 7, border=border)
        for border in ('reflect_101', 'reflect_1001', 'clamp', 'constant')]
    """,
    1,
)

expressions(
    """
    fn.rotate(x, angle=25), fn.rotate(x, angle=each(0, 90, -130, 45), fill_value=9)
    fn.rotate(x, angle=-10, keep_size=True, fill_value=0), fn.rotate(x, angle=5, size=[30, 70])
    fn.rotate(k.images(channels=1), angle=200, size=each([5, 6], [70, 8], [9, 90], [1, 1]))
    fn.rotate(as_(x, 'INT16'), angle=33, fill_value=-7), fn.rotate(k.images(channels=4), angle=3)
    fn.warp_affine(x, matrix=[1, 0.3, -4, -0.2, 0.9, 6]), fn.warp_affine(x, np.eye(2, 3, dtype='f'))
    fn.warp_affine(x, matrix=[0.7, 0.1, 3, 0.1, 1.2, -6], inverse_map=False, fill_value=200)
    fn.warp_affine(x, fn.transforms.rotation(angle=each(1, 20, 3, -40)), size=[33, 44])
    fn.warp_affine(x, matrix=fn.transforms.scale(scale=each(*[[0.6, 2.2]] * 4)), fill_value=0)
    """,
    1,
)
expressions(
    """
    fn.rotate(f, angle=25, fill_value=0.5), fn.rotate(x, angle=70, dtype=FLOAT) / 255
    fn.warp_affine(f, matrix=[1, 0.3, -4, -0.2, 0.9, 6], fill_value=-1)
    """,
    2e-3,
)
expressions(
    """
    fn.rotate(x, angle=each(7, 90, -130, 44), interp_type=INTERP_NN, fill_value=3)
    fn.warp_affine(f, matrix=[1.01, 0.313, -4, -0.207, 0.93, 6], interp_type=INTERP_NN)
    """,
    outliers=0.005,  # a point on a pixel's edge
)
expressions("""
    fn.jpeg_compression_distortion(x), fn.jpeg_compression_distortion(x, quality=n * 14)
""")
