"""What the Python peers share: the inputs, method and protocol of bench/harness."""

import os
import subprocess
import sys
import time

WORD = 0xFFFFFFFF
TAKES_TURNS = "BENCH_TAKES_TURNS"


def hash_at(position, salt):
    """Takes an integer, or a tensor of 64-bit integers."""
    bits = (position + salt * 0x9E3779B9) & WORD
    bits = ((bits ^ (bits >> 16)) * 0x7FEB352D) & WORD
    bits = ((bits ^ (bits >> 15)) * 0x846CA68B) & WORD
    return bits ^ (bits >> 16)


def expect(right):
    if not right:
        raise ValueError("wrong result")


def absent(reason):
    print("absent", reason)
    sys.exit()


def once(call, calls, synchronize):
    """The seconds that `calls` calls take, with the wait for their work."""
    start = time.perf_counter()
    for _ in range(calls):
        call()
    synchronize()
    return time.perf_counter() - start


def median_seconds(call, calls, synchronize):
    repetitions, warm_seconds, timed_seconds = map(float, sys.argv[1:4])

    def sample():
        return once(call, calls, synchronize) / calls

    synchronize()
    end = time.perf_counter() + warm_seconds
    sample()
    while time.perf_counter() < end:
        sample()
    samples = []
    end = time.perf_counter() + timed_seconds
    while len(samples) < repetitions or time.perf_counter() < end:
        samples.append(sample())
    return sorted(samples)[len(samples) // 2]


def prepare_side_by_side():
    """Gives each job a process. All prepare at once, and are then timed one at a time.

    It returns only in those processes.
    """
    if TAKES_TURNS in os.environ:
        return
    children = [
        subprocess.Popen(
            [sys.executable, "-B", *sys.argv[:4], job],
            env={**os.environ, TAKES_TURNS: "1"},
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )
        for job in sys.argv[4:]
    ]

    def waits(child):
        """Passes on its output until it waits or ends."""
        for line in child.stdout:
            if line == "waiting\n":
                return True
            print(line, end="", flush=True)
        return False

    for child in [child for child in children if waits(child)]:
        print(file=child.stdin, flush=True)
        waits(child)
    for child in children:
        child.stdin.close()
    sys.exit(max(abs(child.wait()) for child in children))


def wait_for_turn():
    if TAKES_TURNS in os.environ:
        print("waiting", flush=True)
        sys.stdin.readline()


def serve(version, works, synchronize):
    """A work takes a job's sizes, checks its result, and returns the call to time.

    It may instead return a dict of figures, with that `call` or its own `seconds` among them.
    """
    print("version", version)
    for job in sys.argv[4:]:
        print(answer(job, works, synchronize), flush=True)
    # A process that ends would disturb the next one's timing.
    wait_for_turn()


def answer(job, works, synchronize):
    work, calls, *sizes = job.split(":")
    try:
        given = works[work](*map(int, sizes))
        figures = {"call": given} if callable(given) else given
        synchronize()
        wait_for_turn()
        if "call" in figures:
            figures["seconds"] = median_seconds(figures.pop("call"), int(calls), synchronize)
        seconds = figures.pop("seconds")
        return f"seconds {job} {seconds} " + " ".join(f"{k}={v}" for k, v in figures.items())
    except Exception as error:
        return f"failed {job} {error!r}".replace("\n", " ")
