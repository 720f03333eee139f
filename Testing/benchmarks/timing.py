"""Clocks and tables for the benchmarks."""

import subprocess
import sys
import time
from pathlib import Path

import numpy as np

DATA = Path(__file__).resolve().parents[3] / "shared" / "data"


def best_seconds(jobs, repeats=3, clock=time.perf_counter):
    """Time the jobs in turn, so that a busy moment costs them alike, and keep each one's best."""
    seconds = np.empty((repeats, len(jobs)))
    for index in np.ndindex(seconds.shape):
        start = clock()
        jobs[index[1]]()
        seconds[index] = clock() - start
    return seconds.min(axis=0)


# A child inherits its parent's peak memory, so a small go-between starts the command and reports on it.
_GO_BETWEEN = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run([sys.executable, "-m", "petseg", *sys.argv[1:]], check=True, stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def command(*arguments, repeats=1):
    """Run `petseg` as a user would. Return its best wall time in seconds, and its largest process's peak in MB."""
    words = [sys.executable, "-c", _GO_BETWEEN, *map(str, arguments)]
    runs = [subprocess.run(words, check=True, stdout=subprocess.PIPE).stdout.split() for _ in range(repeats)]
    seconds, peak = np.array(runs, float).min(axis=0)
    return seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def print_table(headings, rows):
    for row in (headings, ["---"] * len(headings), *rows):
        print("|", " | ".join(map(str, row)), "|", flush=True)
    print()
