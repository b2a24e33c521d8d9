"""The example model's latency in a real Triton server, with and without `device="gpu"` written out.

One gRPC client of NVIDIA's perf_analyzer sends the photos in turn, and gets 224x224 results.
"""

import argparse
import base64
import csv
import json
import runpy
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from workloads import list_photos

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples/model_repository/preprocess/1/dali.py"
ROUNDS = 3


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("tritonserver")
    parser.add_argument("--perf-analyzer", default="perf_analyzer", metavar="PROGRAM")
    parser.add_argument("--device", choices=["cpu", "gpu"], default="cpu")
    return parser.parse_args()


def request_for(photo: Path) -> dict[str, Any]:
    file = photo.read_bytes()
    return {
        "IMAGE": {"content": {"b64": base64.b64encode(file).decode()}, "shape": [len(file)]},
        "SIZE": {"content": [224.0, 224.0, 1.0], "shape": [3]},
    }


def analyse(program: str, port: int, model: str, requests: Path, count: int) -> dict[str, str]:
    report = requests.with_name("report.csv")
    command = [program, "-m", model, "-i", "grpc", "-u", f"127.0.0.1:{port}", "-f", str(report)]
    command += [f"--input-data={requests}", f"--warmup-request-count={count}"]
    process = subprocess.run([*command, f"--request-count={count}"], capture_output=True, text=True)
    if process.returncode:
        sys.exit(process.stdout + process.stderr)
    (row,) = csv.DictReader(report.read_text().splitlines())
    return row


def compare(options: argparse.Namespace, server: Any, requests: Path) -> None:
    photos = list_photos(options.photos)
    requests.write_text(json.dumps({"data": [request_for(photo) for photo in photos]}))
    config = f'backend: "headrace" instance_group {{ kind: KIND_{options.device.upper()} }}'
    models = {"implied": None, "written": options.device}
    for name, device in models.items():
        pipeline = runpy.run_path(str(EXAMPLE))["preprocess"](device)
        server.load(name, config, {"model.dali": pipeline.serialize()})
    print(f"{'device':10}{'median us':>12}{'p99 us':>12}{'in the model':>14}")
    for name in [*models] * ROUNDS:
        row = analyse(options.perf_analyzer, server.ports["grpc"], name, requests, len(photos))
        inside = sum(int(time) for key, time in row.items() if key.startswith("Server Compute"))
        print(f"{name:10}{row['p50 latency']:>12}{row['p99 latency']:>12}{inside:14}")


def main() -> None:
    options = parse_arguments()
    start_server = runpy.run_path(str(ROOT / "tests/python/support/triton_server.py"))["Server"]
    with tempfile.TemporaryDirectory() as folder:
        server = start_server(options.tritonserver, Path(folder))
        try:
            compare(options, server, Path(folder) / "requests.json")
        finally:
            server.stop()


if __name__ == "__main__":
    main()
