"""Runs the cases on DALI, which lives in another interpreter, and pickles its results and files.

DALI 1.53 runs only the cases that need it, and saves all that it knows.
"""

import pickle
import sys
from pathlib import Path

import nvidia.dali
import nvidia.dali.math

from . import CASES, run, save

folder, path = sys.argv[1:]
is_old = nvidia.dali.__version__.startswith("1.")
results = {}
for name, case in CASES.items():
    try:
        saved = None if case.calls_python else save(nvidia.dali, case, folder)
        is_run = case.needs_old_dali == is_old
        results[name] = run(nvidia.dali, case, "cpu", folder) if is_run else None, saved
    except Exception as error:
        results[name] = str(error)
Path(path).write_bytes(pickle.dumps(results))
