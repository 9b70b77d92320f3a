import subprocess
import time
from contextlib import suppress
from statistics import median
from timeit import repeat

import psutil


def seconds(work, times=7):
    """The median, after one call to warm up."""
    work()
    return median(repeat(work, number=1, repeat=times))


def once(work):
    return repeat(work, number=1, repeat=1)[0]


def command_seconds(line, times=7):
    return seconds(lambda: subprocess.run(line, check=True, capture_output=True), times)


def seconds_and_memory(line, **options):
    """One execution, and the peak of the resident memory of all its processes together."""
    started, peak = time.perf_counter(), 0
    with psutil.Popen(line, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, **options) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(one.memory_info().rss for one in (process, *process.children(recursive=True))))
            time.sleep(0.1)
    assert process.returncode == 0, line
    return time.perf_counter() - started, peak


def shown(value):
    return f"{value:.3g} s" if value >= 1 else f"{1000 * value:.3g} ms"


def row(work, ours, baseline="", theirs=None):
    compared = f"{shown(theirs)} | {theirs / ours:.3g}" if theirs else " | "
    return f"| {work} | {shown(ours)} | {baseline} | {compared} |"
