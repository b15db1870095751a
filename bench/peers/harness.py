"""What the Python peers share: the inputs, method and protocol of bench/harness."""

import sys
import time

WORD = 0xFFFFFFFF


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


def median_seconds(call, calls, synchronize):
    repetitions, warm_seconds, timed_seconds = map(float, sys.argv[1:4])

    def sample():
        start = time.perf_counter()
        for _ in range(calls):
            call()
        synchronize()
        return (time.perf_counter() - start) / calls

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


def serve(version, works, synchronize):
    """A work takes a job's sizes, checks its result, and returns the call to time."""
    print("version", version)
    for job in sys.argv[4:]:
        work, calls, *sizes = job.split(":")
        try:
            seconds = median_seconds(works[work](*map(int, sizes)), int(calls), synchronize)
            print("seconds", job, seconds, flush=True)
        except Exception as error:
            print("failed", job, repr(error), flush=True)
