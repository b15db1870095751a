"""The works of bench/suites/matmul.lua in PyTorch."""

from functools import partial

from harness import expect
from pytorch_data import reals, torch

TYPES = {
    "f16": (torch.float16, 2**-8),
    "bf16": (torch.bfloat16, 2**-5),
    "f32": (torch.float32, 5e-5),
    "f64": (torch.float64, 1e-12),
}
TYPICAL_TERM, BEST = 21, 10


def operands(name, batch, rows, inner, columns, by_columns):
    """Gives two operands whose product has been checked. A batch of one has no axis."""
    dtype, tolerance = TYPES[name]
    stored = (columns, inner) if by_columns else (inner, columns)
    a = reals(batch, rows, inner).to(dtype).squeeze(0)
    b = reals(batch, *stored, salt=2).to(dtype).squeeze(0)
    b = b.mT if by_columns else b
    wanted = a[..., -2:, :].double() @ b[..., -64:].double()
    error = ((a @ b)[..., -2:, -64:] - wanted).abs().max()
    expect(error <= tolerance * TYPICAL_TERM * inner**0.5)
    return a, b


def product(*job):
    a, b = operands(*job)
    return lambda: a @ b


def search(*job):
    queries, items = operands(*job)
    scores = queries @ items
    values, positions = scores.topk(BEST)
    expect(torch.equal(scores.gather(1, positions), values))
    expect((scores > values[:, -1:]).sum(1).max() < BEST)
    return lambda: (queries @ items).topk(BEST)


WORKS = {
    **{f"product-{name}": partial(product, name) for name in TYPES},
    "top-10-f16": partial(search, "f16"),
}
