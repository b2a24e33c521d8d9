"""Points, transforms, boxes and masks."""

import numpy as np

from .kit import MANY, add, expression, expressions


def boxes(count, seed=0):
    """Their corners, which lie between 0 and 1."""
    corners = np.sort(np.random.default_rng(seed).uniform(0, 1, (count, 2, 2)), 1)
    return corners.reshape(count, 4).astype(np.float32)


RAGGED = [boxes(count, count) for count in (1, 5, 0, 12)]
LABELS = [np.arange(len(sample)) + 1 for sample in RAGGED]
SIZED = [np.hstack([sample[:, :2], sample[:, 2:] - sample[:, :2]]) for sample in RAGGED]

expressions(
    """
    fn.coord_flip(f[0]), fn.coord_flip(f[0, :, :2], flip_x=0, flip_y=1, center_y=3)
    fn.coord_flip(f[0], layout='zxy', flip_z=ints(0, 1, 1, 0), center_x=each(1, 2, 3, 4))
    """,
    1e-6,
    needs_old_dali=True,
)
expressions(
    """
    fn.coord_transform(f, M=[1, 2, 3, 4, 5, 6, 7, 8, 9], T=[1, 2, 3]), fn.coord_transform(x, M=2.0)
    fn.coord_transform(x, MT=[0.3, 0.6, 0.1, 5]), fn.coord_transform(as_(x, 'INT16'), T=0.5)
    fn.coord_transform(f[0, :, :2], MT=fn.transforms.rotation(angle=each(1, 20, 3, -40)))
    fn.coord_transform(f, M=each(*[np.eye(2, 3)] * 4), T=each([1, 2], [3, 4], [5, 6], [7, 8]))
    fn.coord_transform(x, M=[1, -1, 1, 2, 0, 0, 0, 0, 1], dtype=UINT8)

    fn.transforms.translation(offset=[1, 2])
    fn.transforms.translation(offset=each(*[[1, 2, 3]] * 4))
    fn.transforms.scale(scale=[2, 3], center=[5, 7]), fn.transforms.scale(scale=[2], ndim=3)
    fn.transforms.rotation(angle=30, center=[4, 5])
    fn.transforms.rotation(angle=each(1, 20, 3, -40), axis=[1, 2, -3], center=[4, 5, 6])
    fn.transforms.shear(shear=[0.2, -0.4], center=[1, 2]), fn.transforms.shear(angles=[10, 20])
    fn.transforms.shear(shear=[1, 2, 3, 4, 5, 6]), fn.transforms.shear(shear=each(*[[1, 2]] * 4))
    fn.transforms.crop(from_start=[1, 2], from_end=[5, 10], to_start=[0, 1], to_end=[-2, 7])
    fn.transforms.crop(from_start=[9, 2], from_end=[5, 10], to_end=[-2, 7], absolute=True)
    [fn.transforms.scale(fn.transforms.translation(offset=[1, 2]), scale=[2, 3], reverse_order=r)
        for r in (False, True)]
    [fn.transforms.combine(fn.transforms.translation(offset=[1, 2]),
        fn.transforms.shear(shear=[1, 2]), fn.transforms.rotation(angle=each(1, 2, 3, 4)),
        reverse_order=r) for r in (False, True)]
    """,
    1e-4,
)


def on_boxes(name, graph, tolerance=1e-6, **options):
    """`graph` gets corners and labels, on the host."""
    add(
        name,
        lambda k: graph(k, k.on_host(RAGGED), k.on_host(LABELS, np.int32)),
        tolerance,
        **options,
    )


for is_ltrb, samples in [(True, RAGGED), (False, SIZED)]:
    add(
        f"bb_flip ltrb={is_ltrb}",
        lambda k, ltrb=is_ltrb, s=samples: [
            k.fn.bb_flip(k.data(s), ltrb=ltrb),
            k.fn.bb_flip(
                k.data(s), ltrb=ltrb, horizontal=k.on_host([0, 1, 1, 0], np.int32), vertical=1
            ),
        ],
        1e-6,
    )
    add(
        f"bbox_paste ltrb={is_ltrb}",
        lambda k, ltrb=is_ltrb, s=samples: k.fn.bbox_paste(
            k.on_host(s), ltrb=ltrb, ratio=k.on_host([1, 2, 3, 4.5]), paste_x=0.2
        ),
        1e-6,
    )

for arguments in [
    {},
    {"keep_size": True, "remove_threshold": 0.9},
    {"mode": "halfway"},
    {"mode": "fixed"},
    {"size": [90, 70]},
    {"shape_layout": "WH"},
]:
    on_boxes(
        f"bbox_rotate {arguments}",
        lambda k, b, labels, a=arguments: k.fn.bbox_rotate(
            b, labels, angle=k.on_host([10, -35, 0, 100]), input_shape=[80, 120], **a
        ),
        1e-5,
    )

for arguments in [
    {},
    {"criteria": 0.2},
    {"offset": True, "scale": 300, "means": [0, 0.1, 0, 0.2], "stds": [0.1, 0.1, 0.2, 0.2]},
]:
    add(
        f"box_encoder {arguments}",
        lambda k, a=arguments: k.fn.box_encoder(
            k.data(RAGGED), k.data(LABELS, np.int32), anchors=boxes(700, 1).ravel().tolist(), **a
        ),
        1e-4,
        relative=1e-4,
    )


def cropped(k, **arguments):
    """The window, how many boxes stay, and the sum of their coordinates."""
    start, shape, kept, labels = k.fn.random_bbox_crop(
        k.on_host([[[0.1, 0.2, 0.6, 0.7], [0.45, 0.3, 0.9, 0.95], [0.3, 0.4, 0.5, 0.6]]] * 500),
        k.on_host([[1, 2, 4]] * 500, np.int32),
        **arguments,
    )
    return start, shape, k.fn.reductions.sum(kept), k.fn.reductions.sum(labels)


SSD = {"aspect_ratio": [0.5, 2], "scaling": [0.3, 1], "thresholds": [0, 0.1, 0.3, 0.5]}
for arguments in [
    {**SSD, "bbox_layout": "xyXY"},
    {**SSD, "allow_no_crop": False, "all_boxes_above_threshold": False, "num_attempts": 20},
    {**SSD, "threshold_type": "overlap", "bbox_prune_threshold": 0.6, "input_shape": [300, 200]},
    {"scaling": [0.4, 0.9], "allow_no_crop": False},
    {"crop_shape": [100, 120], "input_shape": [300, 200], "allow_no_crop": False},
    {**SSD, "thresholds": [0.9], "total_num_attempts": 8, "allow_no_crop": False},
]:
    add(f"random_bbox_crop {arguments}", lambda k, a=arguments: cropped(k, **a), **MANY)

POLYGONS = "ints(*[[[0, 0, 3], [1, 3, 7], [2, 7, 10], [4, 10, 13]]] * 4)"
VERTICES = "each(*[np.arange(26).reshape(13, 2)] * 4)"
for reindex in (False, True):
    chosen = "ints([1], [4, 0], [], [0, 1, 4])"
    expression(
        f"fn.segmentation.select_masks({chosen}, {POLYGONS}, {VERTICES}, reindex_masks={reindex})"
    )
