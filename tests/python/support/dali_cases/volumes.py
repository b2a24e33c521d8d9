"""Volumes, clips of them, and the operators that serve medical imaging."""

import functools

import numpy as np

from . import kit

expressions = functools.partial(kit.expressions, is_new=True)

expressions(
    """
    fn.flip(d, depthwise=ints(1, 0, 1, 1), vertical=1), fn.flip(c, depthwise=1, horizontal=0)
    fn.flip(fn.flip(c), depthwise=1), fn.flip(fn.stack(d, d, axis_name='F'), depthwise=1)
    fn.crop(d, crop=[3, 9, 12], crop_pos_z=0.2), fn.crop(c, crop=[9, 8])
    fn.crop(c, crop_d=each(1, 2, 3.5, 4), crop_h=each(5, 6, 7, 8), crop_w=each(5, 5, 5, 5))
    fn.crop(c, crop=[30, 9, 40], out_of_bounds_policy='pad', fill_values=7)
    fn.crop(d, crop=[30, 9, 9], out_of_bounds_policy='reflect')
    fn.crop(d, crop=[30, 9, 9], out_of_bounds_policy='trim_to_shape')
    fn.crop(fn.flip(d, depthwise=1), crop=[30, 9, 9], out_of_bounds_policy='pad')
    fn.crop(fn.transpose(v, perm=[3, 0, 1, 2]), crop=[9, 12])
    fn.resize(c, size=[7, 9, 30], interp_type=INTERP_NN, save_attrs=True)
    fn.slice(c, start=[1, 2, 3], shape=[2, 30, 4], axis_names='DHW', out_of_bounds_policy='pad')
    fn.pad(d, align=4, axis_names='DHW'), fn.erase(d, anchor=[1, 2], shape=[2, 5], axis_names='DW')
    fn.element_extract(v, element_map=[0, 0, 0])
    """
)
expressions(
    """
    fn.resize(d, size=[7, 9, 30]), fn.resize(d, resize_z=3, mode='stretch')
    fn.resize(c, size=[12, 9, 30], interp_type=INTERP_CUBIC)
    fn.resize(d, resize_x=9, resize_y=30), fn.resize(d, resize_shorter=9, max_size=20)
    fn.resize(d, size=[-6, 8, 8], roi_start=[1, 2, 3], roi_end=[3.5, 9, 8])
    fn.crop(fn.flip(fn.resize(d, size=[9, 20, 30]), depthwise=1), crop=[4, 9, 9])
    fn.resize(fn.stack(d, d, axis_name='F'), resize_longer=11)
    fn.resize(fn.transpose(v, perm=[3, 0, 1, 2]), size=[9, 12])
    fn.resize_crop_mirror(d, size=[9, 20, 30], crop=[4, 9, 9], mirror=5)
    fn.gaussian_blur(d, sigma=[0.5, 1, 2]), fn.gaussian_blur(d, window_size=31)
    fn.gaussian_blur(fn.transpose(v, perm=[3, 0, 1, 2]), sigma=[1, 2])
    fn.laplacian(x), fn.laplacian(v, scale=frames(0.1, 1))
    fn.hsv(d, hue=30), fn.brightness_contrast(d, contrast=0.5)
    fn.brightness_contrast(v, brightness=frames(0.5, 1.2), contrast=frames(1, 0))
    as_(fn.contrast(fn.brightness(v, brightness=0.9), contrast=frames(1, 0)) // 2 + v // 2, 'UINT8')
    fn.rotate(d, angle=each(20, 90, -130, 45), axis=[1, 2, 3], fill_value=9)
    fn.rotate(d, angle=30, axis=[0, 0, 1], keep_size=True), fn.rotate(d, angle=9, axis=[0, 1, 0],
        size=[5, 6, 7])
    fn.warp_affine(d, matrix=[1, 0.1, 0, 2, 0, 1, 0.2, 0, 0.1, 0, 1, -1], inverse_map=False)
    fn.tensor_resize(x, sizes=[20, 30], axes=[0, 1]), fn.tensor_resize(v, scales=[1, 0.5, 2, 1])
    fn.tensor_resize(d, scales=0.7, axis_names='DHW', size_rounding='ceil', alignment=0)
    fn.sphere(x, interp_type=INTERP_LINEAR), fn.water(x, interp_type=INTERP_LINEAR, fill_value=9)
    """,
    1,
)
expressions(
    """
    fn.sphere(x, mask=ints(1, 0, 1, 1)), fn.water(x, ampl_x=3, freq_y=0.2, phase_x=1)
    fn.warp_affine(d, matrix=[1, 0.13, 0, 2, 0, 1, 0.21, 0, 0.17, 0, 1, -1], interp_type=INTERP_NN,
        fill_value=3)
    """,
    outliers=0.005,
)
expressions(
    """
    fn.resize(c, size=[12, 9, 30]), fn.resize(c, resize_z=2)
    fn.resize(c, resize_x=7, mode='stretch'), fn.resize(d, size=6, dtype=FLOAT)
    fn.crop_mirror_normalize(d, mean=[1, 2, 3], std=50, mirror=1, output_layout='CDHW')
    fn.crop_mirror_normalize(c, crop=[2, 8, 8], mean=[1, 2], mirror=1, output_layout='DHWC')
    fn.crop_mirror_normalize(fn.resize(v, size=[9, 9], dtype=FLOAT), std=60, output_layout='CFHW')
    fn.resize(w, size=[7, 9, 30]), fn.resize_crop_mirror(w, size=[7, 9, 30], crop=[3, 5, 5])
    fn.crop_mirror_normalize(fn.resize(w, size=[4, 9, 9]), mean=[1, 2], output_layout='FDHWC')
    fn.crop_mirror_normalize(w, crop=[2, 8, 8], std=[2, 4], mirror=1, output_layout='FCDHW')
    fn.crop_mirror_normalize(fn.transpose(w, perm=[1, 2, 3, 4, 0]), output_layout='CFDHW')
    fn.gaussian_blur(c, sigma=each(0.5, 1, 1.5, 2)), fn.laplacian(c, normalized_kernel=True)
    fn.laplacian(f, window_size=[3, 7], smoothing_size=[1, 5], scale=[0.5, 0.01])
    fn.laplacian(d, window_size=[5, 3, 7], dtype=FLOAT, normalized_kernel=True)
    fn.tensor_resize(f[0], sizes=9, axes=0), fn.tensor_resize(c, sizes=[5, 6, 7], axes=[1, 2, 3])
    """,
    0.05,
)

LABELS = [
    [[1, 1, 0, 2, 0], [0, 1, 0, 0, 2], [3, 0, 1, 0, 2], [3, 3, 3, 1, 0]],
    [[0, 2, 2, 2, 0], [0, 2, 0, 2, 0], [0, 0, 0, 0, 0], [1, 0, 1, 0, 1]],
]


def object_case(**arguments):
    def graph(k):
        mask = k.types.Constant(np.uint8(LABELS), device="cpu")
        return k.fn.segmentation.random_object_bbox(mask, **arguments)

    kit.add(f"random_object_bbox {arguments}", graph, is_new=True, **kit.MANY)


object_case(output_class=True, foreground_prob=0.6)
object_case(format="box", ignore_class=True)
object_case(format="start_end", classes=[0, 3, 9], class_weights=[1, 3, 5], output_class=True)
object_case(class_weights=[1, 4], k_largest=1, background=2, output_class=True)
object_case(threshold=[1, 2, 2], cache_objects=True)
kit.expressions(
    """
    fn.roi_random_crop(crop_shape=[5, 5, 9], roi_start=[2, 3, 0], roi_end=[4, 20, 1])
    fn.roi_random_crop(crop_shape=[5, 5], roi_start=[1, 7], roi_shape=[2, 1], in_shape=[9, 9])
    fn.noise.shot(types.Constant(np.float32([-3, 5, 60, 400, 900, 90000]), device='cpu'))
    fn.noise.shot(types.Constant(np.uint8([0, 9, 30, 250]), device='cpu'), factor=0.7)
    """,
    is_new=True,
    **kit.MANY,
)


def ssd_crop(k):
    image = k.types.Constant(np.zeros((30, 40, 1), np.uint8), device="cpu", layout="HWC")
    boxes = k.types.Constant(np.float32([[0.1, 0.2, 0.6, 0.9], [0.5, 0.1, 0.9, 0.5]]), device="cpu")
    labels = k.types.Constant(np.int32([1, 2]), device="cpu")
    image, boxes, labels = k.fn.ssd_random_crop(image, boxes, labels, num_attempts=3)
    return [image.shape(), boxes[0], k.fn.reductions.sum(labels)]


kit.add("ssd_random_crop", ssd_crop, is_new=True, **kit.MANY)
