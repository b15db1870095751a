"""The works of bench/suites/linalg.lua in PyTorch.

The forms that end in `_ex` do not wait to look for a singular matrix, and nor do ours.
"""

from harness import expect
from pytorch_data import DEVICE, reals, torch


def largest(x):
    return x.abs().amax((-2, -1))


def expect_product(left, right, wanted):
    errors = largest(left @ right - wanted) / (largest(left) * largest(right))
    expect(errors.max() <= 2e-6 * left.shape[-1])


def matrices(*shape, salt=1):
    """One matrix has no batch axis, which could send it down a slower path."""
    return reals(*shape, salt=salt).squeeze(0)


def solve(count, order, _):
    a, b = matrices(count, order, order), matrices(count, order, 1, salt=2)
    expect_product(a, torch.linalg.solve(a, b), b)
    return lambda: torch.linalg.solve_ex(a, b)


def inv(count, order, _):
    a = matrices(count, order, order)
    expect_product(a, torch.linalg.inv(a), torch.eye(order, device=DEVICE))
    return lambda: torch.linalg.inv_ex(a)


def cholesky(count, order, _):
    a = matrices(count, order, order)
    a = a @ a.mT + torch.eye(order, device=DEVICE) * order
    lower = torch.linalg.cholesky(a)
    expect_product(lower, lower.mT, a)
    return lambda: torch.linalg.cholesky_ex(a)


def qr(count, rows, columns):
    a = matrices(count, rows, columns)
    q, r = torch.linalg.qr(a)
    expect_product(q, r, a)
    expect(largest(q.mT @ q - torch.eye(q.shape[-1], device=DEVICE)).max() <= 1e-4)
    return lambda: torch.linalg.qr(a)


def lstsq(count, rows, columns):
    a, x = matrices(count, rows, columns), matrices(count, columns, 1, salt=2)
    b = a @ x
    expect(largest(torch.linalg.lstsq(a, b).solution - x).max() <= 1e-3)
    return lambda: torch.linalg.lstsq(a, b)


WORKS = {"solve": solve, "inv": inv, "cholesky": cholesky, "qr": qr, "lstsq": lstsq}
