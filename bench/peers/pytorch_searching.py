"""The works of bench/suites/searching.lua in PyTorch."""

from harness import expect
from pytorch_data import DEVICE, hashes, reals, torch, words


def softmax(rows, columns):
    x = reals(rows, columns)
    expect(torch.allclose(x.softmax(-1)[-2:].double(), x[-2:].double().softmax(-1), 1e-5, 0))
    return lambda: x.softmax(-1)


def variance(rows, columns, axis):
    x = reals(rows, columns)
    wanted = x.double().var(axis, correction=0)
    expect(torch.allclose(x.var(axis, correction=0).double(), wanted, 1e-5, 0))
    return lambda: x.var(axis, correction=0)


def searchsorted(count):
    keys, values = reals(count).sort().values, reals(count, salt=2)
    places = torch.searchsorted(keys, values, out_int32=True).long()
    expect(((places == 0) | (keys[places - 1] < values)).all())
    expect(((places == count) | (keys[places % count] >= values)).all())
    return lambda: torch.searchsorted(keys, values, out_int32=True)


def put_sum(count, size):
    indices, values = (hashes(count) % size).int(), (hashes(count, 2) % 4).float()
    x = torch.zeros(size, device=DEVICE).index_add_(0, indices, values)
    expect(torch.equal(x.double(), torch.bincount(indices, values.double(), size)))
    return lambda: x.index_add_(0, indices, values)


def unique(count, shift):
    x = words(count) if shift == 0 else (hashes(count) >> shift).int()
    values, inverse = torch.unique(x, return_inverse=True)
    expect((values[:-1] < values[1:]).all() and torch.equal(values[inverse], x))
    return lambda: torch.unique(x, return_inverse=True)


def quantile(count):
    """`torch.quantile` sorts and interpolates. Where it refuses so long an input, so does this."""
    x, q = reals(count), torch.tensor([0.25, 0.5, 0.99], device=DEVICE)
    places = q.double() * (count - 1)
    below, fractions = places.long(), places.frac().float()

    def by_sorting():
        ordered = x.sort().values
        return ordered[below].lerp(ordered[below + 1], fractions)

    def direct():
        return torch.quantile(x, q)

    try:
        call, found = direct, direct()
    except RuntimeError:
        call, found = by_sorting, by_sorting()
    expect(((found - (16 * q - 8)).abs() < 64 / count**0.5).all())
    return call


WORKS = {
    "softmax-rows": softmax,
    "variance": variance,
    "searchsorted": searchsorted,
    "put-sum": put_sum,
    "unique": unique,
    "quantile": quantile,
}
