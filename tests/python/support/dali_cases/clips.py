"""Clips, and arguments with a value for each frame."""

import functools

from . import kit

expressions = functools.partial(kit.expressions, is_new=True)

expressions(
    """
    fn.per_frame(each([1, 2], [3], [4], [5])), fn.per_frame(f[0], replace=True), fn.per_frame(v)
    fn.sequence_rearrange(v, new_order=[0, 0]),
        fn.sequence_rearrange(v, new_order=ints([2, 1, 0, 2], [0], [4, 1], [1, 1]))
    fn.crop(v, crop=[9, 12], crop_pos_x=0.2), fn.equalize(v)
    fn.crop(v, crop=[50, 12], out_of_bounds_policy='reflect')
    """
)
expressions(
    """
    fn.resize_crop_mirror(v, resize_shorter=19, crop=[9, 12])
    fn.crop(fn.flip(fn.resize(v, size=[20, 30])), crop=[9, 9])
    fn.gaussian_blur(v, sigma=1.5), fn.gaussian_blur(v, sigma=frames(0.5, 3))
    fn.gaussian_blur(fn.transpose(v, perm=[0, 3, 1, 2]), sigma=frames([0.5, 2], [3, 1]))
    fn.filter(v, frames([[0.1, 0.2]], [[0.9, -0.3]])), fn.filter(v, each(*[[[0.5], [0.5]]] * 4))
    fn.hsv(v, hue=frames(0, 90), value=each(1, 0.5, 1, 1)), fn.hsv(v, hue=30)
    fn.color_twist(v, contrast=frames(0.5, 1.5)), fn.saturation(v, saturation=frames(0, 2))
    fn.warp_affine(v, fn.transforms.rotation(angle=frames(0, 40), center=[9, 9]), fill_value=0)
    fn.warp_affine(v, matrix=frames([[1, 0, 0], [0, 1, 0]], [[1, 0.3, 2], [0, 1, 5]]), fill_value=0)
    """,
    1,
)
expressions("fn.jpeg_compression_distortion(v, quality=30)")
expressions(
    """
    fn.transforms.scale(fn.transforms.translation(offset=frames([1, 2], [3, 4])), scale=[2, 3])
    fn.transforms.shear(fn.transforms.scale(scale=[2, 3]), shear=frames([0, 1], [1, 0]))
    fn.transforms.combine(fn.transforms.scale(scale=[2, 3]),
        fn.transforms.crop(from_end=frames([2, 3], [5, 7])))
    fn.coord_transform(v, M=frames([[1] * 3] * 3, [[0, 1, 2]] * 3), T=frames([0] * 3, [1, 2, 3]))
    """,
    1e-5,
    relative=1e-5,
)
# On the CPU, DALI fails to paste clips of more than one frame.
expressions(
    """
    fn.multi_paste(v[:1], in_ids=ints([1], [2], [3], [3]), output_size=[40, 40])
    fn.multi_paste(v[:1], v[-1:], shapes=np.int32([[20, 16], [9, 9]]), output_size=[30, 30])
    """
)
