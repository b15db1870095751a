"""CuPy's allocator, and its sort after a pause."""

import statistics
import time

from harness import absent, expect, hash_at, once, serve

try:
    import cupy
    import numpy
except ImportError:
    absent("not installed")
if not cupy.cuda.is_available():
    absent("no CUDA device")


def empty(count):
    expect(cupy.empty(count, cupy.float32).nbytes == 4 * count)
    return lambda: cupy.empty(count, cupy.float32)


def idle_sort(count, idle_seconds, repetitions):
    keys = hash_at(numpy.arange(count, dtype=numpy.uint64), 1).astype(numpy.uint32)
    x, samples = cupy.asarray(keys), []
    expect(numpy.array_equal(cupy.sort(x).get(), numpy.sort(keys)))
    for _ in range(repetitions):
        time.sleep(idle_seconds)
        samples.append(once(lambda: cupy.sort(x), 1, cupy.cuda.runtime.deviceSynchronize))
    return {"seconds": statistics.median(samples)}


device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
serve(
    f"CuPy {cupy.__version__} on {device}",
    {"empty": empty, "idle-sort": idle_sort},
    cupy.cuda.runtime.deviceSynchronize,
)
