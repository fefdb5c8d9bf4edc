"""Watches the proxy until its own input ends. It is a process apart from the busy clients."""

import json
import sys
import time

import psutil
import requests

from quco.base.concurrency import in_background

_PAUSE_SECONDS = 0.05


def watch(root: str, process: psutil.Process) -> dict[str, float]:
    """On a new connection each time, as a load balancer asks."""
    end, seconds, threads, memory = in_background(sys.stdin.read), list[float](), [], []
    while not (seconds and end.done()):
        started = time.perf_counter()
        requests.get(f"{root}/health").raise_for_status()
        seconds.append(time.perf_counter() - started)
        threads.append(process.num_threads())
        memory.append(process.memory_info().rss / 1e6)
        time.sleep(_PAUSE_SECONDS)
    return {
        "meanwhile, most threads": max(threads),
        "meanwhile, most MB": max(memory),
        "meanwhile, slowest /health, ms": 1000 * max(seconds),
    }


if __name__ == "__main__":
    print("watching", flush=True)
    print(json.dumps(watch(sys.argv[1], psutil.Process(int(sys.argv[2])))))
