"""Replies, retries, redirects and TLS. tests/c/test_remote.c has ranges and versions."""

import email.utils
import itertools
import os
import shutil
import socket
import ssl
import subprocess
import time

import pytest

from headrace import fn
from helpers import build
from remote_reading import (
    DATA,
    count_files,
    error_of,
    in_turn,
    isolated,  # noqa: F401
    program,
    read,
    read_all,
    serve_data,
    write_files,
)
from servers import FAULTS, environment, http_server, proxy, refusing_server, scripted_server


def raw(data):
    def respond(request):
        request.wfile.write(data)
        request.close_connection = True

    return respond


def redirect(location, status=302):
    return lambda request: request.reply(status, b"moved", {"Location": location})


def test_a_whole_object_costs_one_request(tmp_path):
    files = {"a b/é#1.bin": DATA, "empty": b""}
    write_files(tmp_path, files)
    with http_server(tmp_path) as server:
        assert read_all([f"{server.url}/{name}" for name in files]) == list(files.values())
    assert len(server.requests) == 2


def test_text_in_an_address_stays_text():
    with scripted_server(serve_data) as server:
        read(server.url + "/a HTTP/1.1\r\nInjected: 1\r\n\r\n")
    (seen,) = server.requests
    assert seen.path == "/a%20HTTP/1.1%0D%0AInjected:%201%0D%0A%0D%0A"


@pytest.mark.parametrize(
    "fault",
    [
        *(lambda request, s=status: request.reply(s) for status in (408, 429, 500, 502, 503, 504)),
        lambda request: request.refuse(400, "RequestTimeout"),
        raw(b""),
        raw(b"HTTP/1.1 200 OK\r\nETag: "),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n"),
        raw(b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n5\r\nwrong\r\n"),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\nof another version"),
        raw(b"HTTP/1.1 400 Bad\r\nContent-Length: 50\r\n\r\n<Error><Code>Request"),
        raw(b"HTTP/1.1 200 OK\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nab"),
    ],
)
def test_a_passing_fault_is_retried(fault):
    with scripted_server(in_turn(fault, lambda request: request.serve(DATA, None))) as server:
        assert read(server.url + "/a") == DATA


def test_a_stalled_reply_is_resumed_after_two_seconds():
    def stall(request):
        request.serve(DATA, cut=30_000)
        request.stall()

    with scripted_server(in_turn(stall, serve_data)) as server:
        assert read(server.url + "/a") == DATA
    first, second = server.requests
    assert 1.9 < second.time - first.time < 8
    assert (second.headers["Range"], second.headers["If-Match"]) == ("bytes=30000-99999", '"1"')


@pytest.mark.parametrize("header", ["ETag", "x-goog-generation", "Last-Modified"])
@pytest.mark.parametrize("length", [1, 300])
def test_an_object_that_changes_amid_a_read_is_an_error(header, length):
    editions = itertools.count()

    def respond(request):
        request.reply(200, DATA, {header: "x" * length + str(next(editions))}, cut=500)

    with scripted_server(respond) as server:
        assert "changed while it was in use" in error_of(read, server.url + "/a")


def test_the_wait_that_a_server_asks_for_is_kept():
    waits = {
        "/seconds": lambda: {"Retry-After": 1},
        "/date": lambda: {"Retry-After": email.utils.formatdate(time.time() + 3, usegmt=True)},
        "/limit": lambda: {"RateLimit": '"api";r=5;t=200, "resolvers";r=0;t=1'},
    }
    steps = {
        path: in_turn(lambda request, w=wait: request.reply(429, b"", w()), serve_data)
        for path, wait in waits.items()
    }
    with scripted_server(lambda request: steps[request.path](request)) as server:
        assert read_all([server.url + path for path in waits]) == [DATA] * 3
    for path in waits:
        first, second = (seen.time for seen in server.requests if seen.path == path)
        assert 1 <= second - first < 10


def test_retries_end_at_the_timeout():
    os.environ["HEADRACE_STORAGE_TIMEOUT"] = "0.5"
    with scripted_server(lambda request: request.refuse(503, "SlowDown")) as server:
        message = error_of(read, server.url + "/a")
    assert f"{server.url}/a: no progress in 0.5 s" in message and "HTTP 503 SlowDown" in message
    assert 2 <= len(server.requests) <= 7


def test_progress_puts_off_the_timeout():
    def respond(request):
        time.sleep(0.15)
        request.serve(DATA, cut=20_000)

    os.environ["HEADRACE_STORAGE_TIMEOUT"] = "0.5"
    with scripted_server(respond) as server:
        assert read(server.url + "/a") == DATA


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda request: request.reply(404), "no such object (HTTP 404)"),
        (lambda request: request.refuse(403, "AccessDenied"), "denied (HTTP 403 AccessDenied)"),
        (lambda request: request.reply(204), "HTTP 204"),
        (lambda request: request.reply(429, b"", {"Retry-After": 9999}), "a wait of 9999 s"),
        (lambda request: request.reply(200, DATA, {"Content-Encoding": "gzip"}), "Encoding"),
        (raw(b"HTTP/1.0 200 OK\r\n\r\nperhaps cut short"), "neither a length nor chunks"),
        (raw(b"HTTP/1.1 200 OK\r\nContent-Length: 2147483648\r\n\r\n"), "over the limit of 2 GiB"),
        (redirect("file:///dev/null"), "not http(s)"),
    ],
)
def test_a_lasting_fault_is_not_retried_and_shows_no_credential(respond, cause):
    with scripted_server(respond) as server:
        address = server.url.replace("//", "//user:hidden@") + "/a?signature=hidden"
        message = error_of(read, address)
    assert f"{server.url}/a" in message and cause in message and "hidden" not in message
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    ("status", "code", "is_skipped"),
    [(404, "NoSuchKey", True), (404, "NoSuchBucket", False), (403, "AccessDenied", False)],
)
@pytest.mark.filterwarnings("ignore")
def test_only_a_missing_object_is_a_bad_sample(status, code, is_skipped):
    def respond(request):
        request.refuse(status, code) if request.path == "/0" else request.serve(DATA)

    with scripted_server(respond) as server:
        files = [f"{server.url}/{number}" for number in range(8)]
        pipeline = build(lambda: fn.readers.file(files=files), 4, on_error="skip")
        if is_skipped:
            assert pipeline.run()[0].at(0).tobytes() == DATA
        else:
            assert code in error_of(pipeline.run)


def test_a_host_that_has_never_answered_fails_soon(python):
    script = """
        start = time.monotonic()
        try:
            read(sys.argv[1])
        except RuntimeError as error:
            assert 1.5 < time.monotonic() - start < 10
            print(error)
    """
    with refusing_server() as server:
        message = python(*program(script), server.url + "/a").stdout
    assert "does not answer" in message and "refused" in message


def test_a_password_follows_a_redirect_only_within_its_origin():
    with scripted_server(serve_data) as other:
        steps = in_turn(
            redirect("../b?x=1"),
            lambda request: redirect(f"{home.url}/c", 308)(request),
            redirect(f"{other.url}/d", 307),
        )
        with scripted_server(steps) as home:
            assert read(home.url.replace("//", "//user:password@") + "/folder/a") == DATA
    assert [seen.path for seen in home.requests] == ["/folder/a", "/b?x=1", "/c"]
    assert all("Authorization" in seen.headers for seen in home.requests)
    assert "Authorization" not in other.requests[0].headers


def test_endless_redirects_are_an_error():
    with scripted_server(redirect("/a")) as server:
        assert "too many times" in error_of(read, server.url + "/a")


def test_what_cannot_be_read_or_listed_says_why():
    with scripted_server(serve_data) as server:
        assert "no way to list" in error_of(count_files, server.url + "/folder")
        assert "must start with s3://" in error_of(read, server.url.replace("http", "ftp") + "/a")
        os.environ["HEADRACE_STORAGE_TIMEOUT"] = "soon"
        assert "number of seconds" in error_of(read, server.url + "/a")
    assert not server.requests


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    """A server's context, and its certificate, which lies in a folder of authorities."""
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program")
    key, folder = tmp_path_factory.mktemp("key") / "key", tmp_path_factory.mktemp("authorities")
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    command += f" -addext subjectAltName=IP:127.0.0.1 -keyout {key} -out {folder}/test.pem"
    subprocess.run(command.split(), check=True, capture_output=True)
    subprocess.run(["openssl", "rehash", folder], check=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "test.pem", key)
    return context, folder / "test.pem"


@pytest.mark.parametrize(
    "name",
    ["AWS_CA_BUNDLE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE", "SSL_CERT_FILE", "SSL_CERT_DIR"],
)
def test_certificates_are_verified(tls, name):
    context, certificate = tls
    trusted = certificate.parent if name == "SSL_CERT_DIR" else certificate
    with scripted_server(serve_data, tls=context) as server:
        with environment(s3=server, **{name: trusted}):
            assert read("s3://bucket/a") == DATA
        with environment(s3=server):
            message = error_of(read, "s3://bucket/a")
    assert "certificate" in message and "no progress" not in message
    assert len(server.requests) == 1


def test_a_certificate_for_another_host_is_refused(tls):
    os.environ["SSL_CERT_FILE"] = str(tls[1])
    assert socket.gethostbyname("localhost") == "127.0.0.1"
    with scripted_server(serve_data, tls=tls[0]) as server:
        assert "certificate" in error_of(read, f"https://localhost:{server.port}/a")
    assert not server.requests


def test_a_token_does_not_follow_a_redirect_to_plain_http(tls):
    with (
        scripted_server(serve_data) as plain,
        scripted_server(redirect(plain.url + "/b"), tls=tls[0]) as secure,
        environment(gs=secure, SSL_CERT_FILE=tls[1]),
    ):
        assert read("gs://bucket/a") == DATA
    assert "Authorization" in secure.requests[0].headers
    assert "Authorization" not in plain.requests[0].headers


def test_spoiled_replies_give_the_right_bytes_with_few_descriptors(tmp_path, python):
    write_files(tmp_path, {str(number): DATA[number:] for number in range(400)})
    script = """
        import resource
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        files = read_all([f"{sys.argv[1]}/{number}" for number in range(400)])
        assert all(data == open(str(number), "rb").read() for number, data in enumerate(files))
    """
    with http_server(tmp_path) as server, proxy(server, delay=0.005, share=0.05) as faulty:
        python(*program(script), faulty.url)
        counts = faulty.counts()
    assert all(counts[fault] for fault in FAULTS)
    assert counts["connections"] < 100


def test_the_environment_may_change_while_requests_run(python):
    script = """
        read(sys.argv[1])  # which loads libcurl, whose TLS libraries call getenv as they start
        for number in range(4000):  # so that looking for a variable takes long
            os.putenv(f"H{number}", "1")
        reader = threading.Thread(target=lambda: [read_all([sys.argv[1]] * 200) for _ in range(5)])
        reader.start()
        while reader.is_alive():
            number += 1
            os.putenv(f"H{number}", "x" * 1000)
            time.sleep(0.002)
    """
    with scripted_server(lambda request: request.reply(200)) as server, environment(s3=server):
        python(*program(script), "s3://bucket/a")
    assert len(server.requests) >= 1000


def test_a_proxy_is_used_unless_the_host_is_exempt():
    with scripted_server(serve_data) as server, scripted_server(serve_data) as between:
        for exempt in (None, "example.invalid,127.0.0.1"):
            with environment(http_proxy=between.url, no_proxy=exempt):
                assert read(server.url + "/a") == DATA
    assert [seen.path for seen in between.requests + server.requests] == [server.url + "/a", "/a"]


def test_a_child_starts_afresh_and_exit_does_not_wait(tls, python):
    script = """
        url = sys.argv[1]
        def keep_reading(name):
            while True:
                read_all([f"{url}/{name}"] * 8)
        data = read(url + "/a")
        for name in ("stalls", "a"):
            threading.Thread(target=keep_reading, args=(name,), daemon=True).start()
        for _ in range(3):
            time.sleep(0.05)
            if not os.fork():
                sys.exit(read(url + "/child") != data)
            assert os.wait()[1] == 0
            assert read(url + "/parent") == data
    """
    connections = {}

    def respond(request):
        connections.setdefault(request, set()).add(request.path)
        request.stall() if request.path == "/stalls" else request.serve(DATA)

    with scripted_server(respond, tls=tls[0]) as server:
        start = time.monotonic()
        python(*program(script), server.url, env={"SSL_CERT_FILE": str(tls[1])})
    assert time.monotonic() - start < 15
    assert [paths for paths in connections.values() if "/child" in paths] == [{"/child"}] * 3
