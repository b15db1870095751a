"""CuPy's allocator and fusion."""

from pathlib import Path

from harness import absent, expect, serve

try:
    import cupy
except ImportError:
    absent("not installed")
if not cupy.cuda.is_available():
    absent("no CUDA device")


def empty(count):
    expect(cupy.empty(count, cupy.float32).nbytes == 4 * count)
    return lambda: cupy.empty(count, cupy.float32)


def fused(count):
    # One kernel makes the inputs and the reference's terms, since every kernel costs a compile.
    generate = cupy.ElementwiseKernel(
        "",
        "float32 x, float32 y, float64 term",
        """x = real_at(i, 1);
        y = real_at(i, 2);
        term = sqrt(fabs((double(x) * y + x) * 0.5 - y)) * x""",
        "generate",
        preamble=Path(__file__).with_name("hash.cuh").read_text(),
    )
    x, y = cupy.empty(count, cupy.float32), cupy.empty(count, cupy.float32)
    terms = cupy.empty(count, cupy.float64)
    generate(x, y, terms)

    @cupy.fuse()
    def chain(x, y):
        return cupy.sum(cupy.sqrt(cupy.absolute((x * y + x) * 0.5 - y)) * x)

    # CuPy adds long stretches in order, so its sum is less exact than a pairwise one.
    wanted = float(terms.sum())
    expect(abs(float(chain(x, y)) - wanted) <= 1e-3 * abs(wanted) + 0.01 * count**0.5)
    return lambda: chain(x, y)


device = cupy.cuda.runtime.getDeviceProperties(0)["name"].decode()
serve(
    f"CuPy {cupy.__version__} on {device}",
    {"empty": empty, "fused": fused},
    cupy.cuda.runtime.deviceSynchronize,
)
