"""What DALI runs only on a GPU. As a script, it pickles DALI's results."""

import pickle
import sys
from pathlib import Path

from .kit import Case, run

EXACT = [
    "fn.experimental.dilate(x), fn.experimental.erode(f, mask_size=[5, 3], iterations=2)",
    "fn.experimental.dilate(v, mask_size=ints([3, 3], [1, 5], [4, 2], [7, 7]), anchor=[0, 1])",
    "fn.experimental.erode(v, mask_size=as_(frames([1, 3], [5, 3]), 'INT32'), border_mode='wrap')",
    "fn.experimental.median_blur(x), fn.experimental.median_blur(v, window_size=[5, 3])",
    "fn.jitter(x, nDegree=1), fn.jitter(x, mask=ints(0, 0, 0, 0))",
    "fn.multi_paste(v, output_size=[40, 40], in_anchors_rel=frames([[0, 0]], [[0.5, 0.5]]))",
]
CLOSE = [
    "fn.experimental.remap(x, f[:, :, 0] * 15 + 1, f[:, :, 1] * 15 + 1)",
    "fn.experimental.remap(x, f[:, :, 0] * 15 + 1, f[:, :, 1] * 15 + 1, pixel_origin='center')",
    "fn.debayer(x[:20, :44, 0], blue_position=[0, 1], algorithm='default_npp')",
]
CASES = {
    text: Case(lambda k, text=text: eval(text, k.names(text)), tolerance=text in CLOSE)
    for text in EXACT + CLOSE
}

if __name__ == "__main__":
    import nvidia.dali.math

    results = {name: run(nvidia.dali, case, "gpu", "", device_id=0) for name, case in CASES.items()}
    Path(sys.argv[1]).write_bytes(pickle.dumps(results))
