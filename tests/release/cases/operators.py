"""Every random operator but the readers, with each kind of seed, and inside a conditional."""

import functools
from operator import attrgetter

import numpy as np

from headrace import fn, types
from headrace.pipeline import do_not_convert

from ..batches import decoder, make, need_video, on, run, summarize_batch


class Inputs:
    """Nodes for an operator to take. They are made before any branch."""

    def __init__(self, device):
        self.device, self.decoder = device, decoder(device)
        self.files, self.boxes, self.labels = fn.readers.coco(
            annotations_file="coco.json", file_root="images", ratio=True, ltrb=True
        )
        self.jpegs, _ = fn.readers.file(file_root="jpeg")
        self.images = fn.decoders.image(self.files, device=self.decoder)
        self.floats = fn.cast(self.images, dtype=types.FLOAT)
        self.shapes = fn.peek_image_shape(self.files)
        self.masks = fn.decoders.image(self.files)[:, :, 0] // 64
        # Between 0 and 1, and another for each sample.
        self.share = fn.cast(self.shapes[0] - 19, dtype=types.FLOAT) / 16


def given(*inputs, **arguments):
    return inputs, arguments


def given_video(inputs, sampling):
    need_video()
    files = np.fromfile("pattern.mp4", np.uint8)
    return given(files, sequence_length=2, sampling=sampling, device=inputs.decoder)


_WINDOW = {"random_area": [0.3, 0.6], "random_aspect_ratio": [0.5, 2]}
_HOPELESS_WINDOW = {"random_area": [0.9, 1], "random_aspect_ratio": [2, 3], "num_attempts": 2}
_BOX_WINDOW = {"scaling": [0.3, 1], "aspect_ratio": [0.5, 2], "bbox_layout": "xyXY"}

# For each operator and variant, a function from `Inputs` to the operator's inputs and arguments.
VARIANTS = {
    "batch_permutation": {
        "default": lambda x: given(),
        "repetitions": lambda x: given(allow_repetitions=True),
        "no fixed points": lambda x: given(no_fixed_points=True),
        "both": lambda x: given(allow_repetitions=True, no_fixed_points=True),
    },
    "decoders.image_random_crop": {
        "default": lambda x: given(x.files, device=x.decoder),
        "JPEG": lambda x: given(x.jpegs, device=x.decoder),
        "window": lambda x: given(x.jpegs, device=x.decoder, **_WINDOW),
        "no attempt fits": lambda x: given(x.files, device=x.decoder, **_HOPELESS_WINDOW),
    },
    "decoders.video": {
        "anywhere": lambda x: given_video(x, "random"),
        "at a keyframe": lambda x: given_video(x, "keyframe"),
    },
    "jitter": {"default": lambda x: given(x.images), "far": lambda x: given(x.images, nDegree=5)},
    "noise.gaussian": {
        "default": lambda x: given(x.floats),
        "bytes": lambda x: given(x.images, mean=3, stddev=20),
        "per sample": lambda x: given(x.floats, mean=x.share, stddev=x.share),
    },
    "noise.salt_and_pepper": {
        "default": lambda x: given(x.images),
        "per channel": lambda x: given(x.images, prob=0.4, per_channel=True),
        "values": lambda x: given(x.floats, prob=0.5, salt_val=7, pepper_val=-7),
        "per sample": lambda x: given(x.images, prob=x.share, salt_vs_pepper=x.share),
    },
    "noise.shot": {
        "few events": lambda x: given(x.images, factor=60),
        "many events": lambda x: given(x.floats, factor=x.share),
    },
    "random.beta": {
        "default": lambda x: given(),
        "below 1": lambda x: given(alpha=0.2, beta=0.4, shape=[9]),
        "above 1": lambda x: given(alpha=2, beta=5, shape=[3, 3]),
        "per sample": lambda x: given(x.boxes, alpha=x.share, beta=x.share),
    },
    "random.choice": {
        "integers": lambda x: given(1000),
        "chances": lambda x: given(4, p=[0.125, 0.5, 0.125, 0.25], shape=[9]),
        "items": lambda x: given(x.boxes, shape=[2, 3]),
        "shape of an input": lambda x: given(np.float32([0.5, 2, 8]), x.boxes),
    },
    "random.coin_flip": {
        "default": lambda x: given(device=x.device),
        "bools": lambda x: given(probability=0.3, shape=[70], dtype=types.BOOL, device=x.device),
        "per sample": lambda x: given(x.images, probability=x.share),
    },
    "random.normal": {
        "default": lambda x: given(device=x.device),
        "shape": lambda x: given(mean=5, stddev=3, shape=[5, 7], device=x.device),
        "float64": lambda x: given(shape=[5], dtype=types.FLOAT64, device=x.device),
        "integers": lambda x: given(stddev=90, shape=[5], dtype=types.INT16, device=x.device),
        "per sample": lambda x: given(x.images, mean=x.share, stddev=x.share),
    },
    "random.uniform": {
        "default": lambda x: given(device=x.device),
        "range": lambda x: given(range=[2, 50], shape=[5, 7], device=x.device),
        "values": lambda x: given(values=[1, 2.5, 7], shape=[9], device=x.device),
        "float64": lambda x: given(shape=[5], dtype=types.FLOAT64, device=x.device),
        "integers": lambda x: given(range=[0, 99], shape=[5], dtype=types.INT32, device=x.device),
        "per sample": lambda x: given(x.images, range=fn.stack(x.share, x.share + 1)),
    },
    "random_bbox_crop": {
        "scaling": lambda x: given(x.boxes, allow_no_crop=False, **_BOX_WINDOW),
        "SSD": lambda x: given(
            x.boxes, x.labels, thresholds=[0, 0.1, 0.3, 0.5], num_attempts=4, **_BOX_WINDOW
        ),
        "overlap": lambda x: given(
            x.boxes,
            thresholds=[0.6],
            threshold_type="overlap",
            all_boxes_above_threshold=False,
            allow_no_crop=False,
            bbox_prune_threshold=0.5,
            output_bbox_indices=True,
            **_BOX_WINDOW,
        ),
        "best attempt": lambda x: given(
            x.boxes, thresholds=[0.99], allow_no_crop=False, total_num_attempts=5, **_BOX_WINDOW
        ),
        "fixed size": lambda x: given(
            x.boxes,
            crop_shape=[12, 14],
            input_shape=fn.cast(x.shapes[:2], dtype=types.INT32),
            shape_layout="HW",
            allow_no_crop=False,
        ),
    },
    "random_crop_generator": {
        "default": lambda x: given(x.shapes),
        "window": lambda x: given(x.shapes, **_WINDOW),
        "no attempt fits": lambda x: given(x.shapes, **_HOPELESS_WINDOW),
    },
    "random_resized_crop": {
        "default": lambda x: given(x.images, size=[8, 10]),
        "window": lambda x: given(x.images, size=24, interp_type=types.INTERP_NN, **_WINDOW),
        "no attempt fits": lambda x: given(x.images, size=8, **_HOPELESS_WINDOW),
    },
    "roi_random_crop": {
        "small region": lambda x: given(
            x.masks, crop_shape=[12, 12], roi_start=[7, 6], roi_shape=[2, 3]
        ),
        "large region": lambda x: given(crop_shape=[4, 4], roi_start=[1, 2], roi_end=[30, 40]),
    },
    "segmentation.random_mask_pixel": {
        "default": lambda x: given(x.masks),
        "foreground": lambda x: given(x.masks, foreground=1, threshold=1),
        "value": lambda x: given(x.masks, foreground=1, value=2),
    },
    "segmentation.random_object_bbox": {
        "default": lambda x: given(x.masks, output_class=True),
        "weights": lambda x: given(x.masks, class_weights=[1, 4, 2], foreground_prob=0.7),
        "largest": lambda x: given(x.masks, ignore_class=True, k_largest=3),
    },
    "spec_augment": {"default": lambda x: given(fn.reshape(x.floats[:, :, 0], layout="ft"))},
    "ssd_random_crop": {
        "default": lambda x: given(fn.decoders.image(x.files), x.boxes, x.labels, num_attempts=4)
    },
}


@do_not_convert
def call(operator, variant, inputs, **more):
    positional, arguments = VARIANTS[operator][variant](inputs)
    result = attrgetter(operator)(fn)(*positional, **arguments, **more)
    return list(result) if isinstance(result, list | tuple) else [result]


def with_pipeline_seed(operator, variant, device):
    """There are two nodes, since each has a stream of its own."""

    def graph(device):
        inputs = Inputs(device)
        return on(device, *call(operator, variant, inputs), *call(operator, variant, inputs))

    return run(graph, device)


def with_own_seed(operator, variant, device):
    """The pipeline's seed is left to chance, since it must make no difference."""

    def graph(device):
        return on(device, *call(operator, variant, Inputs(device), seed=77))

    return run(graph, device, seed=None)


def in_branches(operator, variant, device):
    def graph(device):
        inputs = Inputs(device)
        if fn.random.coin_flip():
            outputs = call(operator, variant, inputs)
        else:
            outputs = call(operator, variant, inputs, seed=77)
        return on(device, *outputs)

    return run(graph, device, enable_conditionals=True)


def _uniform(device, **arguments):
    return fn.random.uniform(shape=[3], device=device, **arguments)


def _numbering(device):
    """Nodes that are unused or have their own seed are counted too. Others are not."""
    fn.random.normal()
    seeded = _uniform(device, seed=5)
    return _uniform(device) + 1, seeded, _uniform(device)


def _nested_branches(device):
    value = _uniform(device)
    if fn.random.coin_flip(probability=0.7):
        if fn.random.uniform() > 0 and not fn.random.coin_flip(probability=0.2):
            value = fn.noise.gaussian(value)
        else:
            value = value + fn.random.normal(value)
    elif fn.random.coin_flip() or fn.random.coin_flip():
        value = fn.random.uniform(value, range=[10, 20])
    return value


def _short_batches(device):
    def graph(device):
        return fn.noise.gaussian(fn.external_source(name="zeros", device=device))

    pipeline = make(graph, device)
    sizes = (4, 1, 3, 4)
    return [summarize_batch(pipeline.run(zeros=np.zeros((n, 2), np.float32))) for n in sizes]


_WAYS = {"pipeline seed": with_pipeline_seed, "own seed": with_own_seed, "branches": in_branches}
CASES = {
    f"{operator}: {variant}: {way}": functools.partial(function, operator, variant)
    for operator, variants in VARIANTS.items()
    for variant in variants
    for way, function in _WAYS.items()
    # In a branch, version 0.1.0 wrongly gave indices into the whole batch.
    if (operator, way) != ("batch_permutation", "branches")
} | {
    "streams: pipeline seed 0": functools.partial(run, _uniform, seed=0),
    "streams: large pipeline seed": functools.partial(run, _uniform, seed=2**62 + 12345),
    "streams: own seed 0": functools.partial(run, lambda device: _uniform(device, seed=0)),
    "streams: large own seed": functools.partial(
        run, lambda device: _uniform(device, seed=2**52 + 12345)
    ),
    "streams: numbering": functools.partial(run, _numbering),
    "streams: large batches": functools.partial(run, _uniform, batch_size=300),
    "streams: short batches": _short_batches,
    "streams: nested branches": functools.partial(
        run, _nested_branches, batch_size=16, enable_conditionals=True
    ),
}
