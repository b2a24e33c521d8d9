"""A real Triton server with the backend installed, listening on this machine alone."""

import contextlib
import socket
import subprocess
import sys
import time

import numpy as np
import tritonclient.grpc
import tritonclient.http
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

PROTOCOLS = {"http": tritonclient.http, "grpc": tritonclient.grpc}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Server:
    """Models are loaded when asked for."""

    def __init__(self, program, folder, *options):
        self.models, self.log = folder / "models", folder / "log"
        self.ports = {protocol: free_port() for protocol in PROTOCOLS}
        self.models.mkdir()
        install = [sys.executable, "-m", "headrace", "install-triton", folder / "backends"]
        subprocess.run(install, check=True)
        command = [program, *options, f"--model-repository={self.models}", "--allow-metrics=false"]
        command += [f"--backend-directory={folder}/backends", "--model-control-mode=explicit"]
        for protocol, port in self.ports.items():
            command += [f"--{protocol}-address=127.0.0.1", f"--{protocol}-port={port}"]
        with self.log.open("w") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        self.control = self.client("grpc")
        try:
            self.wait_until(self.control.is_server_ready)
        except RuntimeError:
            self.process.kill()
            raise

    def wait_until(self, condition):
        deadline = time.monotonic() + 60
        while self.process.poll() is None and time.monotonic() < deadline:
            with contextlib.suppress(InferenceServerException):
                if condition():
                    return
            time.sleep(0.1)
        raise RuntimeError(f"the server stopped, or took too long: {self.log.read_text()[-3000:]}")

    def stop(self):
        self.control.close()
        self.process.terminate()
        assert self.process.wait(60) == 0, self.log.read_text()[-3000:]

    def client(self, protocol):
        return PROTOCOLS[protocol].InferenceServerClient(f"127.0.0.1:{self.ports[protocol]}")

    def load(self, name, config, files):
        (self.models / name / "1").mkdir(parents=True)
        if config is not None:
            (self.models / name / "config.pbtxt").write_text(config)
        for file, data in files.items():
            (self.models / name / "1" / file).write_bytes(data)
        self.control.load_model(name)

    def resident_mib(self):
        with open(f"/proc/{self.process.pid}/statm") as file:
            return int(file.read().split()[1]) / 256


def infer(client, model, **arrays):
    is_http = isinstance(client, tritonclient.http.InferenceServerClient)
    inputs = []
    for name, array in arrays.items():
        make = PROTOCOLS["http" if is_http else "grpc"].InferInput
        inputs.append(make(name, list(array.shape), np_to_triton_dtype(array.dtype)))
        inputs[-1].set_data_from_numpy(np.ascontiguousarray(array))
    return client.infer(model, inputs).as_numpy
