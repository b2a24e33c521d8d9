"""Servers for remote addresses. Each is a context manager, and listens on loopback only.

with s3_server(root) as server, proxy(server, delay=0.02) as slow, environment(s3=slow):
    ...  # s3://FOLDER/KEY reads root/FOLDER/KEY
"""

import contextlib
import dataclasses
import gc
import http.client
import http.server
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
import urllib.parse
from pathlib import Path

import pytest

KEY_ID, SECRET = "testkey", "testsecret"
FAULTS = ("throttle", "stall", "reset", "cut")
OUTSIDE_SETTING = re.compile(
    r"(?i).*_proxy|(AWS|HF|HUGGING_FACE|GOOGLE|GCE|CLOUDSDK)_.*|.*_CA_BUNDLE|SSL_CERT_.*"
    r"|HEADRACE_(STORAGE|CACHE|GCS)_.*"
)


@dataclasses.dataclass
class Server:
    port: int
    scheme: str = "http"
    requests: list = dataclasses.field(default_factory=list)  # of the servers in this process

    @property
    def url(self):
        return f"{self.scheme}://127.0.0.1:{self.port}"

    def counts(self):
        """A proxy's requests, connections and bytes so far, and its faults of each kind."""
        with contextlib.closing(http.client.HTTPConnection("127.0.0.1", self.port)) as connection:
            connection.request("GET", "/_counts")
            return json.load(connection.getresponse())


@contextlib.contextmanager
def environment(s3=None, gs=None, hf=None, **more):
    """Sets os.environ so that nothing leaves the machine. A value of None removes a variable.

    A service without a server gets an endpoint that is no URL, so its addresses fail at once.
    """
    settings = {
        name: value for name, value in os.environ.items() if not OUTSIDE_SETTING.fullmatch(name)
    }
    endpoints = {"AWS_ENDPOINT_URL": s3, "HEADRACE_GCS_ENDPOINT_URL": gs, "HF_ENDPOINT": hf}
    settings |= {name: server.url if server else "none" for name, server in endpoints.items()}
    files = ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "BOTO_CONFIG", "CLOUDSDK_CONFIG")
    settings |= dict.fromkeys((*files, "HF_HOME"), os.devnull)
    settings |= {"AWS_ACCESS_KEY_ID": KEY_ID, "AWS_SECRET_ACCESS_KEY": SECRET}
    settings |= {"AWS_REGION": "us-east-1", "AWS_EC2_METADATA_DISABLED": "true"}
    # With a token, google-auth is not asked, and so does not look for a metadata server.
    settings |= {"GOOGLE_OAUTH_ACCESS_TOKEN": "testtoken", "NO_GCE_CHECK": "true"} | more
    kept = {name: str(value) for name, value in settings.items() if value is not None}
    before = {"AWS_ENDPOINT_URL": "none", "HEADRACE_GCS_ENDPOINT_URL": "none", **os.environ}
    _change_environment(kept)
    try:
        yield
    finally:
        # A pipeline that is still reading ahead must not find the real services. Other tests may
        # need the real Hugging Face, so the pipelines that read from its stand-in are ended.
        if hf:
            gc.collect()
        _change_environment(before)


def _change_environment(settings):
    """A variable that is set both before and after is never unset in between."""
    os.environ.update(settings)
    for name in os.environ.keys() - settings.keys():
        del os.environ[name]


@contextlib.contextmanager
def refusing_server():
    """A port that is taken, and refuses connections."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield Server(holder.getsockname()[1])


def find_program(name):
    folder = os.environ.get("HEADRACE_TEST_SERVERS")
    for path in (Path(folder, name), Path(folder, "bin", name)) if folder else ():
        if path.is_file():
            return path
    pytest.skip(f"HEADRACE_TEST_SERVERS does not name a folder that has {name}")


@contextlib.contextmanager
def _running(command, **options):
    with subprocess.Popen(list(map(str, command)), **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextlib.contextmanager
def _rclone(protocol, root, *options):
    program = find_program("rclone")
    with tempfile.TemporaryDirectory() as folder:
        log = Path(folder, "log")
        log.touch()
        command = [program, "serve", protocol, root, "--addr", "127.0.0.1:0", "--read-only"]
        command += ["--config", os.devnull, "--cache-dir", folder, "--log-file", log, *options]
        with _running(command, env={"HOME": folder}) as process:
            deadline = time.monotonic() + 60
            while not (found := re.search(r"http://127\.0\.0\.1:(\d+)/", log.read_text())):
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield Server(int(found[1]))


def s3_server(root, *, is_public=False, sees_changes=False):
    """rclone, with each folder of `root` as a bucket. It checks signatures unless it is public.

    It remembers a folder's files unless it `sees_changes`, which is slow for large folders.
    """
    options = [] if is_public else ["--auth-key", f"{KEY_ID},{SECRET}"]
    options += ["--dir-cache-time", "0s"] if sees_changes else []
    return _rclone("s3", root, "--etag-hash", "", *options)


def fast_http_server(root):
    """rclone's plain HTTP, in its own process, for measurements. It does not see changes."""
    return _rclone("http", root)


@contextlib.contextmanager
def proxy(server, *, delay=0.0, share=0.0, faults=FAULTS, seed=0, processes=1):
    """Adds `delay` seconds to each request, and gives a `share` of them one of the `faults`.

    One process passes on some thousands of requests a second. Each keeps its own counts.
    """
    script, port = Path(__file__).with_name("proxy.py"), 0
    with contextlib.ExitStack() as stack:
        for _ in range(processes):
            command = [sys.executable, script, port, server.port, delay, share, seed, *faults]
            running = _running(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
            port = int(stack.enter_context(running).stdout.readline())
        yield Server(port)


class Request(http.server.BaseHTTPRequestHandler):
    """What a scripted server's function is given. It has `path`, `headers` and `wfile`."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with contextlib.suppress(OSError):
            super().handle()

    def do_GET(self):
        self.server.requests.append(Seen(self.path, self.headers, time.monotonic()))
        self.server.respond(self)

    def do_POST(self):
        self.rfile.read(int(self.headers["Content-Length"]))
        self.do_GET()

    def log_message(self, *arguments):
        pass

    def reply(self, status, body=b"", headers=(), *, cut=None):
        """A header of None is left out. With `cut`, it hangs up after that many bytes of body."""
        self.send_response(status)
        for name, value in {"Content-Length": len(body), **dict(headers)}.items():
            if value is not None:
                self.send_header(name, str(value))
        self.end_headers()
        self.wfile.write(body[:cut])
        self.close_connection |= cut is not None

    def refuse(self, status, code, headers=()):
        self.reply(status, f"<Error><Code>{code}</Code></Error>".encode(), headers)

    def serve(self, data, etag='"1"', *, cut=None):
        """Answers as a correct server does, for `data` that can be sliced."""
        wanted = re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", ""))
        if self.headers.get("If-Match", etag) != etag:
            self.refuse(412, "PreconditionFailed")
        elif not wanted:
            self.reply(200, data[:], {"ETag": etag}, cut=cut)
        elif (first := int(wanted[1])) >= len(data):
            self.refuse(416, "InvalidRange")
        else:
            part = data[first : int(wanted[2]) + 1]
            extent = f"bytes {first}-{first + len(part) - 1}/{len(data)}"
            self.reply(206, part, {"ETag": etag, "Content-Range": extent}, cut=cut)

    def stall(self):
        """Sends nothing more until the client hangs up."""
        self.rfile.read(1)
        self.close_connection = True


@dataclasses.dataclass
class Seen:
    path: str
    headers: http.client.HTTPMessage
    time: float


class _Listener(http.server.ThreadingHTTPServer):
    request_queue_size = 1024


@contextlib.contextmanager
def scripted_server(respond, *, tls=None):
    """Calls `respond` with each Request, on threads of this process. `tls` is an SSLContext."""
    with _Listener(("127.0.0.1", 0), Request) as listener:
        if tls:
            listener.socket = tls.wrap_socket(
                listener.socket, server_side=True, do_handshake_on_connect=False
            )
        server = Server(listener.server_port, "https" if tls else "http")
        listener.respond, listener.requests = respond, server.requests
        threading.Thread(target=listener.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            listener.shutdown()


@dataclasses.dataclass
class _FileBytes:
    descriptor: int
    size: int

    def __len__(self):
        return self.size

    def __getitem__(self, part):
        start, stop, _ = part.indices(self.size)
        return os.pread(self.descriptor, stop - start, start)


def http_server(root, *, tls=None):
    """Serves the files under `root` as they are at that moment, with ranges, ETags and If-Match."""

    def respond(request):
        name = urllib.parse.unquote(request.path.partition("?")[0], errors="surrogateescape")
        path = Path(root, name.lstrip("/"))
        if ".." in path.parts or not path.is_file():
            return request.reply(404)
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            etag = f'"{status.st_ino}-{status.st_mtime_ns}"'
            request.serve(_FileBytes(file.fileno(), status.st_size), etag)

    return scripted_server(respond, tls=tls)
