"""Where credentials come from. tests/c/test_remote.c has the callback's timing."""

import importlib.util
import json
import sys

import pytest

from remote_reading import (
    DATA,
    error_of,
    isolated,  # noqa: F401
    program,
    read,
    serve_data,
    write_files,
)
from servers import environment, scripted_server

NO_KEYS = {"AWS_ACCESS_KEY_ID": None, "AWS_SECRET_ACCESS_KEY": None}
needs_botocore = pytest.mark.skipif(not importlib.util.find_spec("botocore"), reason="no botocore")


def test_anonymous_access_on_request():
    with (
        scripted_server(serve_data) as server,
        environment(server, server, server, HF_TOKEN="token", HEADRACE_STORAGE_ANONYMOUS=1),
    ):
        assert read("s3://a/b") == read("gs://a/b") == read("hf://datasets/a/b/c") == DATA
    assert not any("Authorization" in seen.headers for seen in server.requests)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"AWS_SESSION_TOKEN": "hidden\r\nInjected: 1"}, "control character"),
        ({"AWS_SECRET_ACCESS_KEY": None}, "only one of"),
        ({"AWS_REGION": "a/b"}, "AWS_REGION must be"),
        ({"AWS_ENDPOINT_URL": "user:hidden@host"}, "AWS_ENDPOINT_URL must be"),
    ],
)
def test_bad_settings_are_named_and_not_shown(settings, cause):
    with scripted_server(serve_data) as server, environment(s3=server, **settings):
        message = error_of(read, "s3://bucket/a")
    assert cause in message and "hidden" not in message and not server.requests


def test_what_a_refusal_quotes_is_not_shown():
    def respond(request):
        quoted = f"<Message>{request.headers}</Message>"
        request.reply(400, f"<Error><Code>ExpiredToken</Code>{quoted}</Error>".encode())

    with scripted_server(respond) as server, environment(s3=server, AWS_SESSION_TOKEN="hidden"):
        message = error_of(read, "s3://bucket/a")
    assert "HTTP 400 ExpiredToken" in message and "hidden" not in message
    assert len(server.requests) == 1


def test_keys_do_not_follow_a_redirect():
    with (
        scripted_server(serve_data) as other,
        scripted_server(lambda r: r.reply(307, b"", {"Location": other.url})) as server,
        environment(s3=server, AWS_SESSION_TOKEN="token"),
    ):
        assert read("s3://bucket/a") == DATA
    assert set(other.requests[0].headers) == {"Host", "Accept", "Accept-Encoding", "User-Agent"}


def test_nothing_is_loaded_before_it_is_needed(python):
    script = """
        assert "libcurl" not in open("/proc/self/maps").read()
        read("s3://bucket/a")
        assert "botocore" not in sys.modules

        sys.modules["botocore"] = sys.modules["google"] = None
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "GOOGLE_OAUTH_ACCESS_TOKEN"):
            del os.environ[name]
        read("s3://bucket/a"), read("gs://bucket/a")
    """
    with scripted_server(serve_data) as server, environment(s3=server, gs=server):
        python(*program(script))
    assert ["Authorization" in seen.headers for seen in server.requests] == [True, False, False]


def profile_that_runs(folder, script):
    (folder / "give.py").write_text(script)
    (folder / "config").write_text(f"[default]\ncredential_process={sys.executable} -S give.py\n")
    return {"AWS_CONFIG_FILE": folder / "config", **NO_KEYS}


@needs_botocore
def test_botocores_keys_are_renewed_once_when_they_are_refused(python, tmp_path):
    give = """if True:
        import json
        calls = open("calls", "a")
        calls.write("x")
        print(json.dumps({"Version": 1, "AccessKeyId": "key", "SecretAccessKey": "secret",
            "SessionToken": str(calls.tell()), "Expiration": "2999-01-01T00:00:00Z"}))
    """

    def respond(request):
        is_old = request.headers["x-amz-security-token"] == "1"
        request.refuse(400, "ExpiredToken") if is_old else request.serve(DATA)

    script = """
        read_all([f"s3://bucket/{number}" for number in range(30)])
        assert open("calls").read() == "xx"
        from headrace._base.credentials import find
        assert find("s3") == ("key", "secret", "3", 32472144000)
    """
    settings = profile_that_runs(tmp_path, give)
    with scripted_server(respond) as server, environment(s3=server, **settings):
        python(*program(script))


@needs_botocore
def test_botocores_failure_is_named_and_not_quoted(python, tmp_path):
    settings = profile_that_runs(tmp_path, "raise SystemExit('hidden')")
    with scripted_server(serve_data) as server, environment(s3=server, **settings):
        message = python(*program("read('s3://bucket/a')"), status=1).stderr
    assert "botocore raised CredentialRetrievalError" in message and "hidden" not in message


def test_google_auths_token(python, tmp_path):
    """Its credentials file sends it to a token service on loopback."""
    pytest.importorskip("google.auth.transport.requests")

    def give_token(request):
        request.reply(200, json.dumps({"access_token": "given", "expires_in": 3600}).encode())

    with scripted_server(give_token) as tokens, scripted_server(serve_data) as server:
        account = {"type": "external_account_authorized_user", "token_url": tokens.url}
        account |= dict.fromkeys(("refresh_token", "client_id", "client_secret"), "test")
        (tmp_path / "account").write_text(json.dumps(account))
        settings = {"GOOGLE_APPLICATION_CREDENTIALS": "account", "GOOGLE_CLOUD_PROJECT": "test"}
        settings["https_proxy"] = tokens.url  # which refuses, should it try any other service
        with environment(gs=server, GOOGLE_OAUTH_ACCESS_TOKEN=None, **settings):
            python(*program("read('gs://bucket/a'), read('gs://bucket/b')"))
    assert [seen.headers["Authorization"] for seen in server.requests] == ["Bearer given"] * 2
    assert len(tokens.requests) == 1


def test_python_can_exit_while_it_looks_for_credentials(python, tmp_path):
    endless = "import time\nopen('started', 'w').close()\nwhile True:\n    time.sleep(0.001)"
    write_files(tmp_path, {"botocore/__init__.py": endless.encode()})
    script = """
        threading.Thread(target=read, args=("s3://bucket/a",), daemon=True).start()
        while not os.path.exists("started"):
            time.sleep(0.01)
    """
    with scripted_server(serve_data) as server, environment(s3=server, **NO_KEYS):
        python(*program(script))
