"""Values share memory once they are no longer needed, and never before."""

import json
import random

import numpy as np
import pytest

from headrace import fn
from helpers import apply, assert_same, picture

SCRIPT = """
import json, sys
import numpy as np
from headrace import fn, pipeline_def

def resident():
    status = open("/proc/self/status").read()
    return int(status.split("VmHWM:")[1].split()[0]) << 10

def graph(device):
    x = fn.external_source(lambda: [sample], layout="HWC", device=device)
    for _ in range(20):
        x = fn.rotate(x, angle=90.0, interp_type=0)
    return x

sample = np.random.default_rng(0).integers(0, 256, (2048, 2048, 3), np.uint8)
before = resident()
pipeline = pipeline_def(graph, batch_size=1, num_threads=2, **json.loads(sys.argv[2]))(sys.argv[1])
for _ in range(4):
    pipeline.run()
print((resident() - before) / sample.nbytes)
"""


@pytest.mark.parametrize(("device", "depth"), [("cpu", 2), ("gpu", 1)])
def test_a_long_chain_holds_few_samples(python, device, depth):
    """The emulated GPU's memory is the host's, so it is counted too."""
    options = json.dumps({"prefetch_queue_depth": depth})
    assert (
        float(python("-c", SCRIPT, device, options, env={"HEADRACE_EMULATE_GPU": "1"}).stdout) <= 10
    )


STEPS = [
    (lambda a, b: fn.flip(a), lambda a, b: a[:, ::-1]),
    (
        lambda a, b: fn.transpose(a, perm=[1, 0, 2], transpose_layout=False),
        lambda a, b: a.transpose(1, 0, 2),
    ),
    (lambda a, b: a ^ b, lambda a, b: a ^ b),
    (lambda a, b: fn.cat(a[:90], b[90:]), lambda a, b: np.concatenate([a[:90], b[90:]])),
    (lambda a, b: fn.copy(a.cpu()), lambda a, b: a),
    (lambda a, b: fn.permute_batch(a, indices=[0, 1]), lambda a, b: a),
]


@pytest.mark.parametrize("seed", range(20))
def test_random_graphs_agree_with_numpy(seed, device):
    chance = random.Random(seed)
    recipe = [(chance.choice(STEPS), chance.randint(1, 4), chance.randint(1, 9)) for _ in range(25)]

    def follow(x, side):
        values = [x]
        for step, *back in recipe:
            values.append(step[side](*(values[-min(n, len(values))] for n in back)))
        return values[-1] ^ values[-7]

    images = [picture(160, 160, seed=seed + i) for i in range(2)]
    results = apply(lambda x: follow(x, 0), images, layout="HWC", device=device, fuse=seed % 2)
    assert_same(results, [follow(image, 1) for image in images])
