"""Runs the cases on DALI, which lives in another interpreter, and pickles its results and files."""

import pickle
import sys
from pathlib import Path

import nvidia.dali
import nvidia.dali.math

from . import CASES, run, save

folder, path = sys.argv[1:]
results = {}
for name, case in CASES.items():
    try:
        saved = None if case.calls_python else save(nvidia.dali, case, folder)
        results[name] = run(nvidia.dali, case, "cpu", folder), saved
    except Exception as error:
        results[name] = str(error)
Path(path).write_bytes(pickle.dumps(results))
