"""Memory stays flat. Each test has a process of its own, so that no other disturbs it."""

import json

from helpers import SUPPORT

SCRIPT = """
import json, sys, time
sys.path.insert(0, {tests!r})
from helpers import SUPPORT, build, gpu_used, training

def resident():
    return int(open("/proc/self/statm").read().split()[1]) * 4096

pipeline = build(lambda: training({folder!r}, {decoder!r}), {batch})
readings = []
for step in range(2200):
    outputs = pipeline.run()
    if step >= 200 and step % 20 == 0:
        held = pipeline.run()
        time.sleep(0.02)  # so that each reading has every lane's batch too
        readings.append([resident(), gpu_used() if {decoder!r} == "mixed" else 0])
        del held
print(json.dumps(list(zip(*readings))))
"""


def growth_in_mib(python, folder, decoder, batch):
    """Of resident and GPU memory, from the first quarter of 2,000 batches to the last."""
    tests = str(SUPPORT)
    script = SCRIPT.format(tests=tests, folder=str(folder), decoder=decoder, batch=batch)
    series = json.loads(python("-c", script).stdout)
    return [(max(values[-25:]) - max(values[:25])) / 2**20 for values in series]


def test_cpu_pipeline(python, image_folder):
    assert growth_in_mib(python, image_folder, "cpu", 4)[0] < 4


def test_gpu_pipeline(python, image_folder, real_gpu):
    resident, gpu = growth_in_mib(python, image_folder, "mixed", 8)
    assert resident < 8
    assert gpu < 8
