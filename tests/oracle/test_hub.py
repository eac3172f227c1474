"""Downloads from a mock hub on 127.0.0.1, and the cache shared with huggingface_hub."""

import ctypes
import fcntl
import hashlib
import json
import os
import shutil
import ssl
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

import huggingface_hub
import pytest
from PIL import Image

import small_model
from binding.library import Error
from binding.model import Model

ID = "owner/name"
WEIGHTS, CONFIG, PREPROCESSOR = "model.safetensors", "config.json", "preprocessor_config.json"
COMMIT = "1" * 40
CANCELLED = 8
Progress = ctypes.CFUNCTYPE(
    ctypes.c_bool, ctypes.c_char_p, ctypes.c_uint64, ctypes.c_uint64, ctypes.c_void_p
)


class Request(NamedTuple):
    method: str
    path: str
    authorization: str | None
    range: str | None


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        headers = self.headers
        request = Request(self.command, self.path, headers["Authorization"], headers["Range"])
        self.server.requests.append(request)
        with suppress(ConnectionError):
            self.server.serve(self)

    do_GET = do_HEAD = answer

    def reply(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in ({"Content-Length": len(body)} | (headers or {})).items():
            if value is not None:
                self.send_header(name, value)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    def log_message(self, *_):
        pass


class Server(ThreadingHTTPServer):
    def __init__(self, serve):
        super().__init__(("127.0.0.1", 0), Handler)
        self.serve, self.requests = serve, []
        self.url = f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def stop(self):
        self.shutdown()
        self.server_close()


class Hub:
    """Like the real one, it redirects small files within itself and weights to another server."""

    def __init__(self, files):
        self.files, self.commit = dict(files), COMMIT
        self.weights_headers = {}
        self.absent_headers = {"X-Error-Code": "EntryNotFound", "X-Repo-Commit": COMMIT}
        self.front = Server(self.serve_front)
        self.storage = Server(self.send_weights)

    def serve_front(self, handler):
        name = handler.path.rpartition("/")[2]
        body = self.files.get(name)
        commit = {"X-Repo-Commit": self.commit}
        if not handler.path.startswith((f"/{ID}/resolve/", "/small/")):
            handler.reply(401, {"X-Error-Code": "RepoNotFound"})
        elif body is None:
            handler.reply(404, self.absent_headers)
        elif name == WEIGHTS:
            headers = {
                "Location": f"{self.storage.url}/signed?key=1",
                "X-Linked-Etag": f'"{self.weights_hash}"',
                "X-Linked-Size": len(body),
                "ETag": '"of the redirect"',
            }
            handler.reply(302, commit | headers | self.weights_headers, b"Found.")
        elif handler.path.startswith("/small/"):
            digest = hashlib.sha1(b"blob %d\0%b" % (len(body), body)).hexdigest()
            handler.reply(200, commit | {"ETag": f'W/"{digest}"'}, body)
        else:
            handler.reply(307, {"Location": f"/small/{name}"})

    def send_weights(self, handler, *, ranges=True, at_most=None):
        body = self.files[WEIGHTS]
        asked = handler.headers["Range"] if ranges else None
        start = int(asked.removeprefix("bytes=").rstrip("-")) if asked else 0
        headers = {
            "Content-Length": len(body) - start,
            "Content-Range": f"bytes {start}-{len(body) - 1}/{len(body)}" if asked else None,
        }
        handler.reply(206 if asked else 200, headers, body[start:][:at_most])

    @property
    def weights_hash(self):
        return hashlib.sha256(self.files[WEIGHTS]).hexdigest()


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    small_model.write(folder)
    Image.linear_gradient("L").save(folder / "picture.png")
    return folder


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "home" / "hub"


@pytest.fixture
def hub(original, cache, monkeypatch):
    mock = Hub({name: (original / name).read_bytes() for name in (WEIGHTS, CONFIG, PREPROCESSOR)})
    for name in list(os.environ):
        if name.startswith(("HF_", "HUGGINGFACE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("HF_HOME", str(cache.parent))
    monkeypatch.setenv("HF_ENDPOINT", mock.front.url)
    yield mock
    mock.front.stop()
    mock.storage.stop()


@pytest.fixture
def classify(ommat, original, hub):
    return lambda name=ID, **env: ommat(
        "classify", name, original / "picture.png", "--json", env=env
    )


@pytest.fixture
def succeeds(classify, original):
    expected = json.loads(classify(original).stdout)

    def check(**env):
        result = classify(**env)
        assert result.returncode == 0, result.stderr
        assert json.loads(result.stdout) == expected

    return check


@pytest.fixture
def fails(classify, cache, hub):
    """The run fails in one line, and leaves nothing that could pass for the weights."""

    def check(cause, name=ID, **env):
        result = classify(name, **env)
        assert (result.returncode, result.stdout) == (1, "")
        (line,) = result.stderr.splitlines()
        assert name in line
        assert cause in line
        for pattern in (WEIGHTS, "*.incomplete", "main"):
            assert not list(cache.rglob(pattern))
        return line

    return check


def repository(cache):
    return cache / "models--owner--name"


def their_download(hub, cache, name, **keywords):
    return huggingface_hub.hf_hub_download(
        ID, name, cache_dir=cache, endpoint=hub.front.url, token=False, **keywords
    )


def tree(folder):
    return {
        path.relative_to(folder): os.readlink(path) if path.is_symlink() else path.read_bytes()
        for path in folder.rglob("*")
        if not path.is_dir()
    }


def test_the_cache_equals_huggingface_hubs(hub, succeeds, cache, tmp_path):
    succeeds()
    for name, body in hub.files.items():
        with open(their_download(hub, cache, name, local_files_only=True), "rb") as file:
            assert file.read() == body
        their_download(hub, tmp_path / "theirs", name)
    assert tree(repository(cache)) == tree(repository(tmp_path / "theirs"))
    assert not huggingface_hub.scan_cache_dir(cache).warnings


def test_their_cache_loads_with_no_request_and_no_write(hub, succeeds, cache):
    for name in hub.files:
        their_download(hub, cache, name)
    hub.front.requests.clear()
    before = {path: path.lstat().st_mtime_ns for path in cache.parent.rglob("*")}
    succeeds()
    succeeds(HF_HUB_OFFLINE="1")
    assert not hub.front.requests
    assert {path: path.lstat().st_mtime_ns for path in cache.parent.rglob("*")} == before


def test_libcurl_is_loaded_only_for_a_download(classify):
    assert "libcurl" in classify(LD_DEBUG="files").stderr
    assert "libcurl" not in classify(LD_DEBUG="files").stderr


def test_a_partial_cache_is_completed(hub, classify, succeeds, cache):
    their_download(hub, cache, WEIGHTS)
    their_download(hub, cache, CONFIG)
    assert PREPROCESSOR in classify(HF_HUB_OFFLINE="1").stderr
    hub.storage.requests.clear()
    succeeds()
    assert not hub.storage.requests


@pytest.mark.parametrize("bare", [False, True])
def test_an_absent_config_is_remembered(hub, classify, cache, bare):
    del hub.files[PREPROCESSOR]
    if bare:
        hub.absent_headers = {}
    assert classify().returncode == 0
    hub.front.requests.clear()
    assert classify().returncode == 0
    assert not hub.front.requests
    found = huggingface_hub.try_to_load_from_cache(ID, PREPROCESSOR, cache_dir=cache)
    assert found is huggingface_hub._CACHED_NO_EXIST


def test_a_server_error_is_not_an_absent_config(hub, fails, cache):
    hub.front.serve = lambda h: h.reply(503) if PREPROCESSOR in h.path else hub.serve_front(h)
    fails("HTTP 503")
    assert not list(cache.rglob(".no_exist"))


def test_deleting_the_ref_updates_and_repairs(hub, succeeds, cache):
    succeeds()
    hub.commit = "2" * 40
    blob = repository(cache) / "blobs" / hub.weights_hash
    blob.write_bytes(blob.read_bytes()[:-4] + b"oops")
    (repository(cache) / "refs" / "main").unlink()
    succeeds()
    assert (repository(cache) / "refs" / "main").read_text() == hub.commit
    assert blob.read_bytes() == hub.files[WEIGHTS]


@pytest.mark.parametrize("name", [WEIGHTS, CONFIG, PREPROCESSOR])
def test_a_damaged_cache_says_how_to_repair_it(classify, succeeds, cache, name):
    succeeds()
    snapshot = repository(cache) / "snapshots" / COMMIT
    (snapshot / name).write_bytes((snapshot / name).read_bytes()[:-20])
    ref = repository(cache) / "refs" / "main"
    result = classify()
    assert result.returncode == 1
    assert name in result.stderr and f"delete {ref} and try again" in result.stderr
    assert "delete" not in classify(snapshot).stderr
    ref.unlink()
    succeeds()


@pytest.mark.parametrize("scheme", ["https://", ""])
@pytest.mark.parametrize("rest", ["", "/", "?library=timm", f"/blob/main/{WEIGHTS}"])
def test_a_web_address_is_answered_with_its_id(hub, fails, scheme, rest):
    assert fails("web address", f"{scheme}huggingface.co/{ID}{rest}").endswith(f"hub id {ID}")
    assert not hub.front.requests


@pytest.mark.parametrize(
    ("env", "place"),
    [
        ({"HF_HUB_CACHE": "~/a", "HUGGINGFACE_HUB_CACHE": "~/b"}, "a"),
        ({"HUGGINGFACE_HUB_CACHE": "~/b"}, "b"),
        ({"HF_HOME": "", "XDG_CACHE_HOME": "~/c"}, "c/huggingface/hub"),
        ({"HF_HOME": "", "XDG_CACHE_HOME": ""}, ".cache/huggingface/hub"),
    ],
)
def test_where_the_cache_is(succeeds, tmp_path, env, place):
    succeeds(HOME=tmp_path, **env)
    assert repository(tmp_path / place).is_dir()


def test_a_cache_that_cannot_be_written(fails, tmp_path):
    (tmp_path / "file").touch()
    fails("cannot create the folder", HF_HUB_CACHE=tmp_path / "file" / "hub")


@pytest.mark.parametrize("value", ["1", "on", "YES", "True"])
def test_offline(hub, fails, value):
    fails("HF_HUB_OFFLINE", HF_HUB_OFFLINE=value)
    assert not hub.front.requests


def test_a_mistyped_path_is_not_only_a_network_failure(hub, fails):
    fails("No such file", "models/resnet.safetensors")
    assert not hub.front.requests
    assert "no such model" in fails("no such file or folder", "models/resnet")
    hub.front.serve = lambda handler: None
    assert "no answer" in fails("no such file or folder", "models/resnet")


@pytest.mark.parametrize(
    ("status", "code", "cause"),
    [
        (403, "GatedRepo", "gated"),
        (404, "EntryNotFound", f"has no {WEIGHTS}"),
        (404, None, "no such model"),
        (429, None, "HTTP 429"),
        (200, None, "X-Repo-Commit"),
    ],
)
def test_refusals(hub, fails, status, code, cause):
    hub.front.serve = lambda handler: handler.reply(status, {"X-Error-Code": code})
    fails(cause)


def test_another_kind_of_model_is_refused_before_its_weights(hub, fails):
    hub.files[CONFIG] = b'{"model_type": "vit"}'
    fails("vit")
    assert not hub.storage.requests


@pytest.mark.parametrize(
    ("headers", "cause"),
    [
        ({"X-Linked-Etag": '"../../../escaped"'}, "ETag"),
        ({"X-Linked-Etag": "a" * 57 + "/../../"}, "ETag"),
        ({"X-Linked-Etag": "a" * 5000}, "ETag"),
        ({"X-Linked-Etag": '"'}, "ETag"),
        ({"X-Repo-Commit": "../" * 11 + "escaped"}, "X-Repo-Commit"),
        ({"X-Repo-Commit": "2" * 40}, "changed"),
        ({"X-Linked-Etag": "a" * 64}, "corrupt"),
        ({"X-Linked-Size": -1}, "size"),
        ({"X-Linked-Size": 10**30}, "limit"),
        ({"X-Linked-Size": 10}, "more than"),
        ({"X-Linked-Size": 10**8}, "incomplete"),
    ],
)
def test_hostile_headers(hub, fails, tmp_path, headers, cause):
    hub.weights_headers = headers
    fails(cause)
    assert not list(tmp_path.parent.rglob("escaped*"))


def test_redirects_lead_only_to_http_and_end(hub, fails, original):
    hub.weights_headers = {"Location": (original / WEIGHTS).as_uri()}
    fails("not HTTP")
    hub.front.serve = lambda handler: handler.reply(307, {"Location": "/again"})
    fails("redirects")


def test_weights_of_unstated_size(hub, succeeds):
    hub.weights_headers = {"X-Linked-Size": None}
    succeeds()


def test_bad_transfers_never_pass(hub, fails, succeeds):
    body = hub.files[WEIGHTS]
    for serve, cause in [
        (lambda h: h.reply(200, body=body[:-4] + b"oops"), "corrupt"),
        (lambda h: h.reply(200, {"Content-Length": None}, body[:1000]), "incomplete"),
        (lambda h: hub.send_weights(h, ranges=False, at_most=1000), f"cannot download {WEIGHTS}"),
        (lambda h: h.reply(500, body=body), "HTTP 500"),
    ]:
        hub.storage.serve = serve
        fails(cause)
    hub.storage.serve = hub.send_weights
    succeeds()


@pytest.mark.parametrize("ranges", [True, False])
def test_a_cut_connection_is_resumed(hub, succeeds, ranges):
    hub.storage.serve = lambda handler: hub.send_weights(
        handler, ranges=ranges, at_most=None if handler.headers["Range"] else 1000
    )
    succeeds()
    assert [request.range for request in hub.storage.requests] == [None, "bytes=1000-"]


@pytest.mark.parametrize("server", ["front", "storage"])
def test_a_stall_times_out(hub, fails, server):
    getattr(hub, server).serve = lambda handler: handler.rfile.read()
    fails("timed out", HF_HUB_ETAG_TIMEOUT=1, HF_HUB_DOWNLOAD_TIMEOUT=1)


def test_a_killed_download_is_not_trusted(hub, build_dir, classify, succeeds, cache):
    started = threading.Event()

    def stall(handler):
        hub.send_weights(handler, at_most=1000)
        started.set()
        handler.rfile.read()

    hub.storage.serve = stall
    with subprocess.Popen([build_dir / "ommat", "info", ID]) as process:
        assert started.wait(60)
        process.kill()
    assert list(cache.rglob("*.incomplete"))
    assert classify(HF_HUB_OFFLINE="1").returncode == 1
    hub.storage.serve = hub.send_weights
    succeeds()
    assert not list(cache.rglob("*.incomplete"))


@pytest.mark.parametrize("source", ["variable", "file"])
def test_the_token_goes_to_the_hub_alone(hub, succeeds, cache, source):
    cache.mkdir(parents=True)
    (cache.parent / "token").write_bytes(b"hf_file\r\n")
    succeeds(HF_TOKEN="hf_variable" if source == "variable" else "")
    assert {request.authorization for request in hub.front.requests} == {f"Bearer hf_{source}"}
    assert {request.authorization for request in hub.storage.requests} == {None}


def test_a_token_cannot_add_headers(hub, fails):
    assert "secret" not in fails("HF_TOKEN", HF_TOKEN="secret\r\nX-Other: 1")
    assert not hub.front.requests


def test_concurrent_loads_share_one_download(hub, succeeds):
    with ThreadPoolExecutor(4) as pool:
        for run in [pool.submit(succeeds) for _ in range(4)]:
            run.result()
    assert len(hub.storage.requests) == 1


def load_with_progress(lib, report):
    callback = Progress(lambda name, done, total, _: report(name.decode(), done, total))
    return Model(lib, ID, on_download=ctypes.cast(callback, ctypes.c_void_p))


def test_progress_and_cancelling(hub, lib, cache):
    with pytest.raises(Error) as caught:
        load_with_progress(lib, lambda name, done, total: name != WEIGHTS or done == 0)
    assert caught.value.status == CANCELLED
    assert not list(cache.rglob(f"blobs/{hub.weights_hash}*"))

    reports = []
    load_with_progress(lib, lambda *report: reports.append(report) is None)
    size = len(hub.files[WEIGHTS])
    assert reports == sorted(reports)
    assert reports.index((WEIGHTS, size, size)) == len(reports) - 1


def test_a_held_lock_is_waited_for(hub, lib, cache):
    lock = cache / ".locks" / repository(cache).name / f"{hub.weights_hash}.lock"
    lock.parent.mkdir(parents=True)
    waits = []

    def report(name, done, total):
        waits.append(name)
        return waits.count(WEIGHTS) < 5

    with lock.open("w") as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        with pytest.raises(Error, match="cancelled"):
            load_with_progress(lib, report)
    assert not hub.storage.requests


@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl to make a certificate")
@pytest.mark.parametrize("variable", ["CURL_CA_BUNDLE", "SSL_CERT_FILE"])
def test_certificates(hub, fails, succeeds, tmp_path, variable):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=mock"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*command.split(), *names], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    hub.front.socket = context.wrap_socket(hub.front.socket, server_side=True)
    env = {
        "HF_ENDPOINT": hub.front.url.replace("http:", "https:") + "/",
        "CURL_CA_BUNDLE": "",
        "SSL_CERT_FILE": "",
    }
    fails("certificate", **env)
    succeeds(**env | {variable: certificate})
