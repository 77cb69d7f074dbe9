"""Fork, affinity, idle workers and memory caps, as Linux shows them."""

import pytest
from oracle import run_python

PRELUDE = """
import os, resource, threading, time, warnings, numpy as np, onnxsplit
x = np.arange(4 * 10**6, dtype="f4").reshape(-1, 4)
kept = []  # a freed result would start the cache's own thread
def works():
    kept.append(onnxsplit.split(x, 1))
    return all((part[:, 0] == x[:, i]).all() for i, part in enumerate(kept[-1]))
def threads():
    return len(os.listdir("/proc/self/task"))
def memory(field):
    line = next(line for line in open("/proc/self/status") if line.startswith(field))
    return int(line.split()[1]) * 1024
def cap(extra):
    limit = memory("VmSize") + extra
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))
    return limit
"""


def test_fork_after_and_during_use():
    code = """
warnings.simplefilter("ignore", DeprecationWarning)
onnxsplit.set_num_threads(3)
def forked_child_works():
    if not (pid := os.fork()):
        os._exit(not (works() and threads() == 3))
    return os.waitpid(pid, 0)[1] == 0
assert works() and forked_child_works()
def forever():
    while True:
        onnxsplit.split(x, 1)
        onnxsplit.release_memory()
threading.Thread(target=forever, daemon=True).start()
print(all(forked_child_works() for _ in range(20)))
"""
    assert run_python(PRELUDE + code) == "True"


def test_workers_start_lazily_and_then_sleep():
    code = """
onnxsplit.set_num_threads(4)
onnxsplit.split(x[:100], 1)
assert threads() == 1 and works() and threads() == 4
def states():
    tasks = set(os.listdir("/proc/self/task")) - {str(os.getpid())}
    return {open(f"/proc/self/task/{task}/stat").read().rpartition(")")[2][1] for task in tasks}
print(any(time.sleep(0.01) or states() == {"S"} for _ in range(500)))
"""
    assert run_python(PRELUDE + code) == "True"


def test_a_thread_with_a_small_stack():
    code = """
large = np.ones((2**23, 3), "f4")
threading.stack_size(2**16)
threading.Thread(target=lambda: print(len(onnxsplit.split(large[:, ::-1].T)))).start()
"""
    assert run_python(PRELUDE + code) == "3"


def test_affinity_set_after_import_is_respected():
    code = """
os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
print(onnxsplit.get_num_threads(), works(), threads())
"""
    assert run_python(PRELUDE + code) == "1 True 1"


def test_workers_keep_the_affinity_of_the_process():
    code = """
onnxsplit.set_num_threads(4)
for _ in range(20):
    works()
    time.sleep(0.005)
time.sleep(0.1)
tasks = map(int, os.listdir("/proc/self/task"))
print(threads(), all(os.sched_getaffinity(task) == os.sched_getaffinity(0) for task in tasks))
"""
    assert run_python(PRELUDE + code) == "4 True"


def test_a_result_larger_than_the_machine_is_refused():
    code = """
try:
    onnxsplit.split(np.broadcast_to(np.uint8(1), 2**45), num_outputs=2**16)
except MemoryError as error:
    print(str(error).split(",")[0], works())
"""
    assert run_python(PRELUDE + code) == "the result needs 33554432 MiB True"


@pytest.mark.memory_limits
def test_under_a_memory_cap():
    code = """
limit = cap(400 * 2**20)
for length, parts in [(2**34, 4), (450 * 2**20, 9), (2**34, 2**24 + 1), (2**24, 2**24)]:
    try:
        onnxsplit.split(np.broadcast_to(np.uint8(1), length), num_outputs=parts)
    except (MemoryError, onnxsplit.SplitError) as error:
        print(type(error).__name__, works())
for size in range(8, 90, 9):
    onnxsplit.split(np.broadcast_to(np.uint8(1), size * 2**20), num_outputs=2)
config = onnxsplit.get_config()
print(0 < config["cache_bytes"] <= config["cache_limit"] == limit // 8)
"""
    errors = ["MemoryError", "MemoryError", "SplitError", "MemoryError"]
    assert run_python(PRELUDE + code).splitlines() == [*(f"{e} True" for e in errors), "True"]


@pytest.mark.memory_limits
def test_a_copy_finishes_when_no_thread_can_start():
    code = """
out = [np.zeros((10**6, 1), "f4") for _ in range(4)]
onnxsplit.set_num_threads(4)
cap(2**20)
print(onnxsplit.split(x, 1, out=out)[3][-1, 0] == x[-1, 3], threads())
"""
    assert run_python(PRELUDE + code) == "True 1"


@pytest.mark.memory_limits
def test_peak_memory_is_the_outputs_and_repeats_take_no_page_faults():
    code = """
view = np.ones((4000, 8000), "f4")[::-1, ::2].T
before = memory("VmRSS")
onnxsplit.split(view, 0, num_outputs=3)
assert memory("VmHWM") - before < view.nbytes + 2**22
faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
onnxsplit.split(view, 0, num_outputs=3)
assert resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 20
onnxsplit.release_memory()
print(memory("VmRSS") - before < 2**22)
"""
    assert run_python(PRELUDE + code) == "True"


@pytest.mark.memory_limits
def test_idle_buffers_go_back_with_no_further_call_in_forked_workers_too():
    code = """
warnings.simplefilter("ignore", DeprecationWarning)
onnxsplit.set_num_threads(1)
def held():
    return onnxsplit.get_config()["cache_bytes"]
def lets_go():
    for parts in (2, 300, 30000):  # blocks that are mapped, on the heap, and less than a page
        onnxsplit.split(np.broadcast_to(np.uint8(1), 90 * 10**6), num_outputs=parts)
        kept.append(bytes(5000))  # pins the top of the heap
    assert memory("VmRSS") - before > 200 * 10**6
    yield
    for _ in range(100):
        time.sleep(0.1)
        if memory("VmRSS") - before < 2**24 and threads() == 1:
            yield held() == 0
    yield False
before = memory("VmRSS")
next(parent := lets_go())
if not (pid := os.fork()):
    starts_empty = held() == 0 and memory("VmRSS") - before < 2**24
    next(child := lets_go())
    os._exit(not (starts_empty and next(child)))
print(next(parent), os.waitpid(pid, 0)[1])
"""
    assert run_python(PRELUDE + code) == "True 0"


@pytest.mark.memory_limits
def test_buffers_in_steady_use_stay_while_others_go():
    code = """
onnxsplit.split(np.broadcast_to(np.uint8(1), 10**8), num_outputs=2)
onnxsplit.split(x, 1)
faults = resource.getrusage(resource.RUSAGE_SELF).ru_minflt
for _ in range(20):
    time.sleep(0.5)
    onnxsplit.split(x, 1)
    if onnxsplit.get_config()["cache_bytes"] < 2 * x.nbytes:
        print(resource.getrusage(resource.RUSAGE_SELF).ru_minflt - faults < 20)
        break
"""
    assert run_python(PRELUDE + code) == "True"


@pytest.mark.memory_limits
def test_little_is_kept_when_no_thread_can_start_to_free_it():
    code = """
kept.append(onnxsplit.split(x, num_outputs=1))
cap(2**20)
kept.clear()
print(onnxsplit.get_config()["cache_bytes"] <= 2**20)
"""
    assert run_python(PRELUDE + code) == "True"
