"""Runs the cases on DALI, which lives in another interpreter, and pickles the results."""

import pickle
import sys
from pathlib import Path

import nvidia.dali
import nvidia.dali.math

from . import CASES, run

results = {}
for name, case in CASES.items():
    try:
        results[name] = run(nvidia.dali, case, "cpu", sys.argv[1])
    except Exception as error:
        results[name] = str(error)
Path(sys.argv[2]).write_bytes(pickle.dumps(results))
