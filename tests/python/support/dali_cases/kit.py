"""What cases are made of, and how one is run."""

import dataclasses
import importlib
import re
from collections.abc import Callable

import numpy as np

SHAPES = [(37, 53), (64, 64), (120, 45), (21, 300)]
BATCH = len(SHAPES)
VOLUME_SHAPES = [(5, 13, 17), (4, 16, 12), (9, 10, 21), (6, 12, 12)]
CLIP_SHAPES = [(3, 21, 30), (1, 33, 21), (5, 24, 16), (2, 20, 20)]


@dataclasses.dataclass
class Case:
    graph: Callable
    tolerance: float = 0
    relative: float = 0  # adds this share of DALI's value to the tolerance
    outliers: float = 0  # the share of a sample that may lie outside it
    gpu_last_places: int = 0  # by which a float64 may differ there
    batch_size: int = BATCH
    steps: int = 1
    in_distribution: bool = False
    conditionals: bool = False
    calls_python: bool = False
    is_new: bool = False  # DALI 1.53 lacks something in it
    needs_old_dali: bool = False  # DALI 2.4 fails on it, or has dropped its argument


def noise(channels, shapes):
    random = np.random.default_rng(0)
    return [random.integers(0, 256, (*shape, channels)) for shape in shapes]


class Kit:
    """What a case builds its graph from."""

    def __init__(self, library, device, folder, inputs):
        self.library, self.fn, self.types = library, library.fn, library.types
        self.device, self.folder = device, str(folder)
        self.decoder = "cpu" if device == "cpu" else "mixed"
        self.inputs = inputs

    def on_host(self, samples, dtype=np.float32, layout=None):
        samples = [np.asarray(sample, dtype) for sample in samples]
        if self.inputs is None:
            return self.fn.external_source(lambda: samples, layout=layout)
        name = f"input{len(self.inputs):03}"
        self.inputs[name] = samples
        return self.fn.external_source(name=name, layout=layout)

    def data(self, samples, dtype=np.float32, layout=None):
        node = self.on_host(samples, dtype, layout)
        return node if self.device == "cpu" else node.gpu()

    def images(self, dtype=np.uint8, channels=3, layout="HWC", shapes=SHAPES):
        samples = noise(channels, shapes)
        if layout == "CHW":
            samples = [sample.transpose(2, 0, 1).copy() for sample in samples]
        return self.data(samples, dtype, layout)

    def files(self):
        return self.fn.readers.file(file_root=self.folder)[0]

    def constant(self, name):
        return getattr(self.types, name)

    def module(self, name):
        return importlib.import_module(f"{self.library.__name__}.{name}")

    def names(self, text):
        """`x` is images, `f` floats in (0, 1), `v` clips, and `n` a small integer for each sample.

        `d` is volumes of bytes with the channels last, and `c` of floats with them first. `w` is
        clips of such volumes, as CFDHW.
        `frames(a, b)` goes from one value to the other over each clip.
        """
        nodes = {
            "x": self.images,
            "f": lambda: self.data([(s + 1) / 257 for s in noise(3, SHAPES)], layout="HWC"),
            "v": lambda: self.images(layout="FHWC", shapes=CLIP_SHAPES),
            "d": lambda: self.images(layout="DHWC", shapes=VOLUME_SHAPES),
            "c": lambda: self.data(
                [np.moveaxis(s, 3, 0).copy() for s in noise(2, VOLUME_SHAPES)], layout="CDHW"
            ),
            "w": lambda: self.data(
                [np.moveaxis([s, 255 - s, s // 2], 4, 0).copy() for s in noise(2, VOLUME_SHAPES)],
                layout="CFDHW",
            ),
            "n": lambda: self.on_host([1, 2, 3, 7], np.int32),
        }
        return {
            **{
                name: make() for name, make in nodes.items() if re.search(rf"\b{name}\b(?!')", text)
            },
            **{name: getattr(self.library, name) for name in ("fn", "math", "types", "newaxis")},
            **{name: self.constant(name) for name in dir(self.types) if name.isupper()},
            "k": self,
            "np": np,
            "as_": lambda node, name: self.fn.cast(node, dtype=self.constant(name)),
            "each": lambda *samples: self.on_host(samples),
            "frames": lambda *ends: self.fn.per_frame(
                self.on_host([np.linspace(*ends, shape[0]) for shape in CLIP_SHAPES])
            ),
            "ints": lambda *samples: self.on_host(samples, np.int32),
        }


CASES = {}


def add(name, graph, tolerance=0, **options):
    assert name not in CASES
    CASES[name] = Case(graph, tolerance, **options)


def operator(name, tolerance=0, images=None, needs_old_dali=False, **arguments):
    """A case with constant arguments. Text in capitals names a member of `types`."""

    def graph(k):
        given = {
            key: k.constant(value) if key in ENUM_ARGUMENTS else value
            for key, value in arguments.items()
        }
        return getattr(k.fn, name)(k.images(**(images or {})), **given)

    add(
        f"{name} {arguments} {images or ''}".strip(),
        graph,
        tolerance,
        needs_old_dali=needs_old_dali,
    )


ENUM_ARGUMENTS = {"dtype", "interp_type", "min_filter", "mag_filter", "image_type", "output_type"}


def expression(text, tolerance=0, **options):
    """A case in one line of Python, which sees `Kit.names`."""
    add(text, lambda k: eval(text, k.names(text)), tolerance, **options)


def expressions(lines, tolerance=0, **options):
    """A case for each line. One that is indented further goes on from the line before."""
    for text in re.split(r"\n {4}(?! )", lines):
        if text.strip():
            expression(" ".join(text.split()), tolerance, **options)


MANY = {"batch_size": 500, "steps": 6, "in_distribution": True}


def random_case(name, graph):
    add(name, graph, **MANY)


def make(library, case, device, folder, inputs=None, device_id=None, **options):
    """Given a dictionary, the pipeline has named inputs, and their samples are put there."""

    @library.pipeline_def(enable_conditionals=case.conditionals, **options)
    def graph():
        outputs = case.graph(Kit(library, device, folder, inputs))
        return tuple(outputs) if isinstance(outputs, list) else outputs

    return graph(batch_size=case.batch_size, num_threads=2, device_id=device_id, seed=3)


def results(pipeline, case, **inputs):
    """Gives each output's layout and samples."""
    steps = [[batch.as_cpu() for batch in pipeline.run(**inputs)] for _ in range(case.steps)]
    return [
        (batches[0].layout(), [np.array(sample) for batch in batches for sample in batch])
        for batches in zip(*steps, strict=True)
    ]


def run(library, case, device, folder, **options):
    return results(make(library, case, device, folder, **options), case)


def save(library, case, folder):
    """Gives the pipeline's file, and what to feed it. DALI leaves out an input that is not used."""
    inputs = {}
    file = make(library, case, "cpu", folder, inputs).serialize()
    return file, {name: samples for name, samples in inputs.items() if name.encode() in file}
