"""s3://, gs:// and hf://. Only S3 has a real server; the others follow their documentation."""

import json
import os
import urllib.parse

import pytest

from remote_reading import (
    DATA,
    count_files,
    error_of,
    in_turn,
    isolated,  # noqa: F401
    read,
    read_folder,
    serve_data,
    write_files,
)
from servers import KEY_ID, SECRET, environment, s3_server, scripted_server

NAMES = ["a b+c=d&e", "é猫%41", "q?x#y;z", "'\"<>\\~*()!$,:@", "line\nbreak", "deep/er/file"]
FILES = {f"class/{name}": DATA[: number * 1000] for number, name in enumerate(NAMES)}


@pytest.fixture(scope="module")
def s3(tmp_path_factory):
    root = tmp_path_factory.mktemp("buckets")
    # rclone renames a file that has a control character.
    write_files(root / "bucket/odd +", {name: FILES[name] for name in FILES if "\n" not in name})
    write_files(root / "bucket", {f"many/class/{number} +": b"" for number in range(2100)})
    write_files(root / "bucket", {"many more/class/file": b""})
    with s3_server(root) as server:
        yield server


def test_keys_with_any_characters(s3):
    with environment(s3=s3):
        assert read_folder("s3://bucket/odd +") == {n: FILES[n] for n in FILES if "\n" not in n}


def test_a_listing_has_all_its_pages_and_only_its_folder(s3):
    with environment(AWS_ENDPOINT_URL_S3=s3.url + "/"):
        assert count_files("s3://bucket/many") == count_files("s3://bucket/many/") == 2100


def test_refusals_name_the_address_and_the_code(s3):
    with environment(s3=s3):
        assert "s3://bucket/gone: there is no such object" in error_of(read, "s3://bucket/gone")
        assert "NoSuchBucket" in error_of(read, "s3://gone/a")
        assert "NoSuchBucket" in error_of(count_files, "s3://gone")
        assert "no files" in error_of(count_files, "s3://bucket/gone")
    with environment(s3=s3, AWS_SECRET_ACCESS_KEY="hidden"):
        message = error_of(read, "s3://bucket/many/class/0 +")
    assert "403 SignatureDoesNotMatch" in message and "hidden" not in message


def page(keys, token=None):
    contents = "".join(
        f"<Contents><Key>{urllib.parse.quote_plus(k)}</Key></Contents>" for k in keys
    )
    more = f"<NextContinuationToken>{token}</NextContinuationToken>" if token else ""
    return (
        f"<ListBucketResult><IsTruncated>{str(bool(token)).lower()}</IsTruncated>{contents}{more}"
        "<EncodingType>url</EncodingType></ListBucketResult>"
    ).encode()


def serve_bucket(request):
    """FILES under "a +/", in pages of two."""
    path, _, query = request.path.partition("?")
    if not query:
        return request.serve(FILES[urllib.parse.unquote(path).removeprefix("/bucket/a +/")])
    start = int(urllib.parse.parse_qs(query).get("continuation-token", ["0"])[0].strip("+/="))
    keys = ["a +/", "a +/class/", *(f"a +/{name}" for name in FILES)]
    token = f"+/{start + 2}=" if start + 2 < len(keys) else None
    request.reply(200, page(keys[start : start + 2], token))


@pytest.mark.parametrize("token", [None, "session/token+="])
def test_signatures_are_botocores(token):
    auth = pytest.importorskip("botocore.auth")
    from botocore.awsrequest import AWSRequest
    from botocore.credentials import Credentials

    settings = {"AWS_SESSION_TOKEN": token, "AWS_REGION": "eu-west-3"}
    with scripted_server(serve_bucket) as server, environment(s3=server, **settings):
        assert read_folder("s3://bucket/a +") == FILES
    signer = auth.S3SigV4Auth(Credentials(KEY_ID, SECRET, token), "s3", "eu-west-3")
    for seen in server.requests:
        path, _, query = seen.path.partition("?")
        path = urllib.parse.quote(urllib.parse.unquote(path), safe="/~")
        parameters = dict(urllib.parse.parse_qsl(query))
        request = AWSRequest("GET", server.url + path, params=parameters)
        request.context["timestamp"] = seen.headers["x-amz-date"]
        signer._modify_request_before_signing(request)
        statement = signer.string_to_sign(request, signer.canonical_request(request))
        signer._inject_signature_to_request(request, signer.signature(statement, request))
        assert seen.headers["Authorization"] == request.headers["Authorization"]
        assert seen.headers["x-amz-security-token"] == token


def test_dots_and_slashes_in_a_key_are_kept():
    with scripted_server(serve_data) as server, environment(s3=server):
        read("s3://bucket//a/../b/./c")
    assert server.requests[0].path == "/bucket//a/../b/./c"


def test_s3_gives_the_stored_bytes_whatever_their_encoding():
    def respond(request):
        request.reply(200, DATA, {"Content-Encoding": "gzip"})

    with scripted_server(respond) as server, environment(s3=server):
        assert read("s3://bucket/a") == DATA


@pytest.mark.parametrize(
    ("bucket", "status", "body", "headers"),
    [
        ("moved", 301, b"", {"x-amz-bucket-region": "ap-south-1"}),
        ("malformed", 400, b"<Error><Region>ap-south-1</Region></Error>", {}),
    ],
)
def test_a_buckets_region_is_learned_once(bucket, status, body, headers):
    def respond(request):
        is_right = "/ap-south-1/s3/" in request.headers["Authorization"]
        request.serve(DATA) if is_right else request.reply(status, body, headers)

    with scripted_server(respond) as server, environment(s3=server):
        assert read(f"s3://{bucket}/a") == read(f"s3://{bucket}/b") == DATA
    assert len(server.requests) == 3


def test_a_broken_page_is_fetched_again():
    whole = page(["class/a", "class/b"])
    steps = in_turn(lambda r: r.reply(200, whole[:-30]), lambda r: r.reply(200, whole))
    with scripted_server(steps) as server, environment(s3=server):
        assert count_files("s3://bucket") == 2


@pytest.mark.parametrize(
    ("body", "cause"),
    [
        (page(["a/b/c"])[:-1], "not valid XML"),
        (b"<Error><Code>InternalError</Code></Error>", "not a listing"),
        (b'<!DOCTYPE a [<!ENTITY b "c">]><ListBucketResult/>', "not a listing"),
        (page(["a/b/c"]).replace(b"false", b"true"), "without a continuation token"),
        (page(["a/b/\0"]), "wrongly encoded"),
        (page(["other/b/c"]), "from another folder"),
        (page(["a/b/c"], "same"), "in a circle"),
    ],
)
def test_a_bad_listing_is_an_error(body, cause):
    with (
        scripted_server(lambda request: request.reply(200, body)) as server,
        environment(s3=server),
    ):
        assert cause in error_of(count_files, "s3://bucket/a")


def test_google_cloud_storage():
    with scripted_server(serve_bucket) as server, environment(gs=server):
        assert read_folder("gs://bucket/a +") == FILES
    assert {seen.headers["Authorization"] for seen in server.requests} == {"Bearer testtoken"}


@pytest.mark.parametrize(
    ("address", "cause"),
    [
        ("s3://", "a bucket's name"),
        ("s3://key:hidden@bucket/a", "a bucket's name"),
        ("gs://bucket", "names no object"),
        ("hf://owner/name/a", "must look like hf://datasets/"),
        ("hf://datasets/owner/name@/a", "must look like hf://datasets/"),
        ("https:///a", "no host"),
    ],
)
def test_a_wrong_address_says_what_is_wrong(address, cause):
    with scripted_server(serve_data) as server, environment(server, server, server):
        assert cause in error_of(read, address)
    assert not server.requests


def hub(content_server, revision):
    """Lists FILES under data/ in pages of two, and redirects each to the content server."""
    tree = f"/api/datasets/owner/name/tree/{revision}/data?recursive=true"
    files = f"/datasets/owner/name/resolve/{revision}/data/"
    entries = [{"type": "directory", "path": "data/class"}]
    entries += [{"type": "file", "path": f"data/{name}"} for name in FILES]

    def respond(request):
        if request.path.startswith(files):
            location = f"{content_server.url}/{request.path.removeprefix(files)}"
            return request.reply(302, b"", {"Location": location, "X-Linked-ETag": '"linked"'})
        if not request.path.startswith(tree):
            return request.reply(404, b"", {"X-Error-Code": "EntryNotFound"})
        end = int(request.path.removeprefix(tree).removeprefix("&cursor=") or 0) + 2
        link = f'<http://{request.headers["Host"]}{tree}&cursor={end}>; rel="next"'
        body = json.dumps(entries[end - 2 : end]).encode()
        request.reply(200, body, {"Link": link if end < len(entries) else None})

    return scripted_server(respond)


@pytest.mark.parametrize(
    ("written", "revision"),
    [("", "main"), ("@refs/convert/parquet", "refs%2Fconvert%2Fparquet"), ("@a%2Fb", "a%2Fb")],
)
def test_hugging_face(written, revision):
    def serve_content(request):
        """Its own ETag differs each time, as it may from one server of a network to the next."""
        data = FILES[urllib.parse.unquote(request.path[1:])]
        request.serve(data, f'"{len(content.requests)}"', cut=3000 if len(data) > 3000 else None)

    with (
        scripted_server(serve_content) as content,
        hub(content, revision) as server,
        environment(hf=server, HF_TOKEN="token"),
    ):
        assert read_folder(f"hf://datasets/owner/name{written}/data") == FILES
        assert "no files" in error_of(count_files, f"hf://datasets/owner/name{written}/gone")
    assert {seen.headers["Authorization"] for seen in server.requests} == {"Bearer token"}
    assert not any("Authorization" in seen.headers for seen in content.requests)


def test_a_token_does_not_follow_a_listing_to_another_port():
    body = json.dumps([{"type": "file", "path": "class/a"}]).encode()
    with scripted_server(lambda request: request.reply(200, b"[]")) as other:
        link = {"Link": f'<{other.url}/more>; rel="next"'}
        with (
            scripted_server(lambda request: request.reply(200, body, link)) as server,
            environment(hf=server, HF_TOKEN="token"),
        ):
            assert count_files("hf://datasets/owner/name") == 1
    assert "Authorization" not in other.requests[0].headers


def test_hugging_faces_token_file(tmp_path):
    (tmp_path / "token").write_text("saved\n")
    with scripted_server(serve_data) as server, environment(hf=server):
        read("hf://datasets/owner/name/a")
        os.environ["HF_HOME"] = str(tmp_path)
        read("hf://datasets/owner/name/a")
    assert [seen.headers["Authorization"] for seen in server.requests] == [None, "Bearer saved"]
