"""Downloads in a process that has BoringSSL among its global symbols, as TensorFlow leaves it."""

import socket
import subprocess

import pytest

# libcurl calls the second as it starts, and must get OpenSSL's.
STAND_IN = """
#include <stdlib.h>
void CRYPTO_BUFFER_new(void) {}
void OPENSSL_init_ssl(void) { abort(); }
"""
ALLOCATOR = """
#include <malloc.h>
int posix_memalign(void **p, size_t alignment, size_t size) {
    return (*p = memalign(alignment, size)) ? 0 : 12;
}
"""
DOWNLOAD = """
import ctypes, sys
ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
import ommat as om
try:
    om.load("nobody/nothing")
except om.Error as error:
    print(error)
"""


def shared_library(path, source):
    command = ["cc", "-shared", "-fPIC", "-xc", "-", "-o", path]
    subprocess.run(command, input=source, text=True, check=True)
    return path


@pytest.fixture
def download(run_python, tmp_path, monkeypatch):
    """Asks a port of our own, which refuses. Gives the error."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HF_ENDPOINT", f"https://127.0.0.1:{closed.getsockname()[1]}")
        monkeypatch.setenv("HF_HOME", str(tmp_path))
        monkeypatch.setenv("HF_HUB_OFFLINE", "0")
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield lambda: run_python(DOWNLOAD, shared_library(tmp_path / "boringssl.so", STAND_IN))


def test_libcurl_keeps_to_its_own_openssl(download):
    assert "connect" in download()


def test_with_another_allocator_it_raises(download, tmp_path, monkeypatch):
    monkeypatch.setenv("LD_PRELOAD", str(shared_library(tmp_path / "allocator.so", ALLOCATOR)))
    assert "download the model first" in download()
