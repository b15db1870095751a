"""The loops of bench/harness/programs.lua, operator for operator.

A program takes its sizes, and returns its step and then the values that the first step takes.
"""

from functools import partial

from harness import hash_at, once
from pytorch_data import hashes, reals, torch

EARLY_STEPS, SAMPLES = 50, 32


def octets(*shape, salt=1):
    return (hashes(torch.Size(shape).numel(), salt) >> 24).to(torch.uint8).reshape(shape)


def stencil(rows, columns):
    def step(u):
        u[1:-1, 1:-1] = (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:]) * 0.25
        return (u,)

    return step, reals(rows, columns)


def integrator(count):
    def step(x, v):
        v = v + (1.5 - x * 4 - v * 0.01) * 0.01
        return x + v * 0.01, v

    return step, reals(count), reals(count, salt=2)


def softmax(rows, columns):
    x = reals(rows, columns)

    def step():
        powers = (x - x.amax(-1, keepdim=True)).exp()
        return powers / powers.sum(-1, keepdim=True)

    return (step,)


def layer_norm(rows, columns):
    x, gain, bias = reals(rows, columns), reals(columns, salt=2), reals(columns, salt=3)

    def step():
        centred = x - x.mean(-1, keepdim=True)
        return centred / ((centred * centred).mean(-1, keepdim=True) + 1e-5).sqrt() * gain + bias

    return (step,)


def standardise(rows, columns):
    x = reals(rows, columns)

    def step():
        centred = x - x.mean(0)
        return centred / (centred * centred).mean(0).sqrt()

    return (step,)


def k_means(count, clusters, axes):
    points, centres = reals(count, 1, axes), reals(clusters, axes, salt=2)
    return (lambda: ((points - centres) ** 2).sum(-1).argmin(1),)


def conjugate_gradients(count):
    diagonal, b = reals(count) ** 2 + 1e-4, reals(count, salt=2)

    def step(x, r, p, rr):
        q = diagonal * p
        alpha = rr / p.dot(q)
        x, r = x + alpha * p, r - alpha * q
        next_rr = r.dot(r)
        return x, r, r + next_rr / rr * p, next_rr

    return step, torch.zeros_like(b), b, b.clone(), b.dot(b)


def image(rows, columns):
    a, b = octets(rows, columns, 3), octets(rows, columns, 3, salt=2)

    def step():
        blend = a.float() * 0.6 + b.float() * 0.4
        return ((blend - 128) * 1.2 + 128).clamp(0, 255).to(torch.uint8)

    return (step,)


def long_chain(count):
    x, y = reals(count), reals(count, salt=2)

    def step():
        gelu = x * 0.5 * (((x + x * x * x * 0.044715) * 0.797885).tanh() + 1)
        gate = y / ((-y).exp() + 1)
        return (gelu * gate - x).abs().sqrt() * 0.25 + y

    return (step,)


def add_u8(count):
    return (partial(torch.add, octets(count), octets(count, salt=2)),)


def add_f16(count):
    return (partial(torch.add, reals(count).half(), reals(count, salt=2).half()),)


def add_bf16(count):
    return (partial(torch.add, reals(count).bfloat16(), reals(count, salt=2).bfloat16()),)


def multiply_c64(count):
    a, b = reals(count), reals(count, salt=2)
    return (partial(torch.mul, torch.complex(a, b), torch.complex(b, b)),)


def take(count, rows, columns):
    return (partial(torch.index_select, reals(rows, columns), 0, hashes(count, 2) % rows),)


def sort(count):
    x = reals(count)
    return (lambda: x.sort().values,)


def matmul(rows, inner, columns):
    return (partial(torch.matmul, reals(rows, inner), reals(inner, columns, salt=2)),)


PROGRAMS = {
    "stencil": stencil,
    "integrator": integrator,
    "softmax": softmax,
    "layer-norm": layer_norm,
    "standardise": standardise,
    "k-means": k_means,
    "conjugate-gradients": conjugate_gradients,
    "image": image,
    "long": long_chain,
    "tanh": lambda count: (reals(count).tanh,),
    "power": lambda count: (partial(torch.pow, reals(count).abs(), 2.2),),
    "add-u8": add_u8,
    "add-f16": add_f16,
    "add-bf16": add_bf16,
    "multiply-c64": multiply_c64,
    "take": take,
    "sum-rows": lambda rows, columns: (partial(reals(rows, columns).sum, 1),),
    "scan": lambda count: (partial(reals(count).cumsum, 0),),
    "sort": sort,
    "matmul": matmul,
}


def run(program, wrap, *sizes):
    """Measures the first steps, and samples their result for the Lua side to compare."""
    others = torch.cuda.memory_allocated()
    step, *values = program(*sizes)
    step, carries = wrap(step), len(values) > 0

    def call():
        nonlocal values
        values = step(*values) if carries else (step(),)

    torch.cuda.synchronize()
    torch.cuda.empty_cache()
    torch.cuda.reset_peak_memory_stats()
    figures = {
        "call": call,
        "start": once(call, 1, torch.cuda.synchronize),
        "early": once(call, EARLY_STEPS, torch.cuda.synchronize) / EARLY_STEPS,
        "peak": torch.cuda.max_memory_allocated() - others,
    }
    flat = values[0].reshape(-1)
    for sample in range(1, SAMPLES + 1):
        figures[f"sample{sample}"] = flat[hash_at(sample, 9) % len(flat)].item().real
    return figures


def works(wrap=lambda step: step):
    return {"plain-" + name: partial(run, program, wrap) for name, program in PROGRAMS.items()}
