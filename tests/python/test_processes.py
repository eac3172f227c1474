"""Threads, forks, signals and exits. What could crash or hang runs in a process of its own."""

import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import ommat as om

PRELUDE = """
import os, signal, sys, threading, time
import numpy as np
import ommat as om

x = np.ones((512, 512), np.float32) / 512

def chain(x, length):
    for _ in range(length):
        x = x @ x
    return x

def in_child(work):
    pid = os.fork()
    if not pid:
        signal.alarm(60)
        try:
            print(work(), flush=True)
        except Exception as error:
            print(error, flush=True)
        os._exit(0)
    assert os.waitpid(pid, 0)[1] == 0
"""


def test_only_numpy_is_imported(run_python):
    script = """
import sys, numpy
before = set(sys.modules)
import ommat
print(*{name.split(".")[0] for name in set(sys.modules) - before} - sys.stdlib_module_names)
"""
    assert set(run_python(script).split()) - {"numpy"} == {"ommat"}


@pytest.mark.parametrize("run", [lambda f: f, om.compile], ids=["eager", "compiled"])
def test_the_gil_is_released(run):
    square, x = run(lambda x: x @ x), om.tensor(np.ones((600, 600), np.float32))
    square(x)
    go, ran = threading.Event(), []
    other = threading.Thread(target=lambda: (go.wait(), ran.append(True)))
    interval = sys.getswitchinterval()
    other.start()
    sys.setswitchinterval(1000)  # The other thread now runs only if the GIL is given up.
    try:
        go.set()
        assert any(square(x) is not None and ran for _ in range(200))
    finally:
        sys.setswitchinterval(interval)
        other.join()


def test_threads_share_functions_and_pass_tensors_around():
    gradient = om.grad(lambda x: (om.exp(x * 0) * x * x).sum())
    compiled, passed = om.compile(gradient), []

    def leak(x):
        passed.append(x + 1)  # Some other thread frees it, while this tape is open.
        del passed[:-2]
        return (x * x).sum()

    def work(seed):
        for size in [5, 40000] * 15:
            x = np.full(size + seed % 2, seed, np.float32)
            for function in gradient, compiled, om.grad(leak):
                np.testing.assert_array_equal(function(x), 2 * x)
        return om.exp(np.zeros(40000, np.float32))

    with ThreadPoolExecutor(4) as pool:
        results = list(pool.map(work, range(8)))
    assert all(each.sum().item() == 40000 for each in results)  # Their threads have ended.


def test_ctrl_c_interrupts_a_run_but_not_a_training_step(run_python):
    script = """
def interrupt(call, *arguments):
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        call(*arguments)
        time.sleep(60)
    except KeyboardInterrupt:
        print("interrupted")

for number in signal.SIGINT, signal.SIGALRM:  # A shell's background job ignores the first.
    signal.signal(number, signal.default_int_handler)

endless = om.compile(lambda x: chain(om.broadcast_to(x, (4096, 4096)) * 1, 3000))
threading.Timer(2, signal.raise_signal, [signal.SIGINT]).start()
try:
    endless(np.zeros(1, np.float32))  # Most of an hour's work.
except KeyboardInterrupt:
    print("interrupted")

first, last = om.nn.Buffer(0.0), om.nn.Buffer(0.0)
@om.compile
def step(x):
    first.assign(first + 1)
    last.assign(last + om.rint(chain(x * om.minimum(first, 1), 400).sum() * 0 + 1))
step(x)
interrupt(step, x)
print(first.item(), last.item())
"""
    assert run_python(PRELUDE + script).split() == ["interrupted", "interrupted", "2.0", "2.0"]


def test_a_child_forked_after_threads_have_started_works(run_python):
    script = """
compiled = om.compile(chain, threads=2)
result = compiled(x, 2)
eager = chain(om.Tensor(x), 2)
in_child(lambda: [each.sum().item() for each in (compiled(x, 2), compiled(x, 3), eager @ result)])
print(compiled(x, 2).sum().item())
"""
    assert run_python(PRELUDE + script).splitlines() == ["[512.0, 512.0, 512.0]", "512.0"]


def test_a_child_forked_while_another_thread_works_never_waits_for_it(run_python):
    script = """
inside, forked, kept = threading.Event(), threading.Event(), []

def slow(x):
    if x.shape == (2,):
        kept.append(x + 1)
        inside.set()
        forked.wait()
    return x.sum()

for function in om.compile(slow), om.grad(slow):
    function(x)
    inside.clear(), forked.clear()
    other = threading.Thread(target=function, args=[x[0, :2]])
    other.start()
    inside.wait()
    in_child(lambda: (kept.clear(), function(x[0, :3]).shape)[1])
    forked.set()
    other.join()
"""
    lines = run_python(PRELUDE + script).splitlines()
    assert lines == ["the compiled function was in use when this process was forked", "(3,)"]


def test_a_forked_child_is_refused_the_gpu(run_python):
    if "vulkan:0" not in om.devices():
        pytest.skip("needs a Vulkan device")
    script = """
om.set_device("vulkan")
held = [om.compile(om.relu)]
held[0](x), om.relu(x)
in_child(lambda: held.pop()(x))
in_child(lambda: om.relu(x))
in_child(lambda: (om.set_device("cpu"), om.relu(x).sum().item())[1])
"""
    *refusals, on_the_cpu = run_python(PRELUDE + script).splitlines()
    assert ["forked" in line for line in refusals] == [True, True]
    assert on_the_cpu == "512.0"


def test_the_interpreter_ends_while_daemon_threads_work(run_python):
    script = """
def work(function):
    while True:
        function(x)
        started.release()

started = threading.Semaphore(0)
for function in om.compile(lambda x: chain(x, 9)), om.grad(lambda x: chain(x, 3).sum()):
    threading.Thread(target=work, args=[function], daemon=True).start()
for _ in range(6):
    started.acquire()
print("ended")
"""
    assert run_python(PRELUDE + script) == "ended\n"


def test_memory_stays_level(run_python):
    script = """
import gc, tracemalloc
net = om.nn.Sequential(om.nn.Linear(512, 64), om.nn.BatchNorm(64))
optimizer = om.optim.AdamW(net)

def work():
    optimizer.step(lambda: net(x.copy()).var())
    om.compile(lambda x: (net(x), om.map_fn(om.exp, x[:2])))(x.copy())
    om.hvp(lambda x: om.exp(x).sum(), [x.copy()], [x])
    try:
        om.grad(lambda x: x.reshape(3))(x.copy())
    except om.Error:
        pass

def held():
    gc.collect()
    sys._clear_type_cache()  # It keeps up to 4,096 names that were looked up, and fills slowly.
    resident = int(open("/proc/self/statm").read().split()[1]) * os.sysconf("SC_PAGESIZE")
    return np.array([resident, tracemalloc.get_traced_memory()[0]])

tracemalloc.start()
levels = []
for _ in range(8):
    for _ in range(40):
        work()
    levels.append(held())
print(*np.diff(levels, axis=0).min(0) // 40)  # Caches fill and then stop, where a leak goes on.
"""
    resident, python = map(int, run_python(PRELUDE + script).split())
    assert resident < 100_000  # One lost array would be a million bytes.
    assert python < 40  # And one lost object more than this.
