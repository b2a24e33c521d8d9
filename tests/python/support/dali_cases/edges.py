"""Borders, layouts and unusual arguments."""

import functools

from . import kit

expression = functools.partial(kit.expression, is_new=True)
expressions = functools.partial(kit.expressions, is_new=True)

for policy in ("reflect_101", "reflect", "reflect_1001", "wrap", "edge", "clamp", "CONSTANT"):
    border = f"out_of_bounds_policy='{policy}'"
    expressions(
        f"""
    fn.slice(x, start=[-70, -3], shape=[400, 130], {border}),
        fn.slice(f, start=[-2, 500, -4], shape=[9, 7, 11], axes=[0, 1, 2], {border}),
        fn.slice(x, start=[-5], shape=[50], axes=[0], dtype=FLOAT, {border}),
        fn.slice(x, start=[1, 2], shape=[3, 4], {border})
    fn.crop(x, crop=[150, 70], crop_pos_y=0.2, {border}),
        fn.crop(k.images(np.int16, layout='CHW'), crop=[30, 700], dtype=FLOAT, {border}),
        fn.crop(fn.flip(x), crop=[99, 99], {border})
    """
    )
for border in ("101", "1001", "reflect", "Edge", "const"):
    expression(f"fn.filter(f, k.data([[[1, 2, 3, 4, 5]]] * 4), border='{border}')", 1e-5)

expressions(
    """
    fn.crop_mirror_normalize(x, crop=[70, 70], out_of_bounds_policy='constant', pad_output=True,
        fill_values=[5, 6, 7, 8])
    fn.crop(x, crop_h=5, crop_w=6, crop_d=3)
    fn.zeros(shape=[1, 2], layout='AB'), fn.ones(shape=[3], layout='C'),
        fn.full(n, shape=[1, 2], layout='XY')
    fn.zeros_like(x), fn.ones_like(x), fn.full_like(x, n)
    fn.one_hot(ints([1, 2], [0, 1], [2, 2], [3, 0]))
    fn.multi_paste(x, in_ids=[0], output_size=[130, 310, 3])
    fn.constant(fdata=[1, 2], shape=[2, 1], layout='AB'), fn.constant(idata=[1, 2]),
        fn.constant(idata=[3], shape=[2], dtype=UINT8, device=k.device)
    fn.peek_image_shape(k.files(), image_type=GRAY), fn.peek_image_shape(k.files(), image_type=RGB)
    fn.random.choice(k.on_host([[[1, 2]]] * 4, layout='AB')),
        fn.random.choice(k.on_host([[[1, 2]]] * 4, layout='AB'), shape=[3]),
        fn.random.choice(k.on_host([[[1, 2]]] * 4, layout='AB'), shape=[2, 3])
    fn.random_bbox_crop(each(*[[[0.5, 0.5, 0.2, 0.2]]] * 4), bbox_layout='xyXY', quiet=True)
    fn.bbox_rotate(each(*[[[0.5, 0.5, 0.25, 0.25]]] * 4), angle=0, input_shape=[8, 8])
    """
)
expression("fn.cat(*[x + i for i in range(70)], axis=1)")
expression("fn.stack(*[x + i for i in range(40)], axis=1, axis_name='F')")

EMPTY = "k.images(shapes=[(0, 4), (5, 0), (0, 0), (6, 6)])"
for size in ("size=[2, 3]", "resize_x=2", "resize_longer=9", "resize_shorter=3, save_attrs=True"):
    expression(f"fn.resize({EMPTY}, {size})", 1)

UNLABELLED = "k.images(layout=None)"
expressions(
    f"""
    fn.hsv({UNLABELLED}), fn.color_twist({UNLABELLED}), fn.brightness_contrast({UNLABELLED})
    fn.color_space_conversion({UNLABELLED}, image_type=RGB, output_type=BGR)
    fn.gaussian_blur(k.images(layout='CWH'), sigma=[1, 2]),
        fn.gaussian_blur(k.images(layout='WHC'), sigma=[1, 2])
    fn.resize(x, resize_x=20, resize_y=10, resize_z=3)
    """,
    1,
)
