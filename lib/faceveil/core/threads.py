"""Use every core without letting their number change a result."""

import warnings
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures.process import BrokenProcessPool
from itertools import chain, starmap
from pickle import PicklingError
from time import perf_counter
from typing import Any

from joblib import Parallel, cpu_count, delayed, parallel_config

# loky takes a worker's caches for a leak, and replaces that worker. Nothing is lost by it.
warnings.filterwarnings("ignore", "A worker stopped while some jobs were given", UserWarning)

WORTH_PROCESSES = 8  # seconds of work that repay starting processes and their imports


def on_all_cores[Result](function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
    """Yield `function(*call)` for each call, in order. One BLAS thread each keeps the last digits the same."""
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=30):
        parallel = Parallel(n_jobs=-1, return_as="generator", max_nbytes=None)  # no biometric data in temporary files
    return parallel(delayed(function)(*call) for call in calls)


def in_threads[Result](function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """Yield `function(item)` for each item, in order. It suits short work inside NumPy or torch."""
    return Parallel(n_jobs=-1, backend="threading", return_as="generator")(map(delayed(function), items))


def here_or_on_all_cores[Result](
    function: Callable[..., Result], calls: Iterable[tuple[Any, ...]], count: int
) -> Iterator[Result]:
    """Yield `function(*call)` for each of `count` calls. Other processes start only once the rest looks slow."""
    calls = iter(calls)
    started = perf_counter()
    for done, call in enumerate(calls, 1):
        yield function(*call)
        left = count - done
        if left > 1 and cpu_count() > 1 and (perf_counter() - started) / done * left > WORTH_PROCESSES:
            break
    else:
        return

    unfinished: deque[tuple[Any, ...]] = deque()

    def remembered(call: tuple[Any, ...]) -> tuple[Any, ...]:
        unfinished.append(call)
        return call

    try:
        for result in on_all_cores(function, map(remembered, calls)):
            unfinished.popleft()
            yield result
    except PicklingError, BrokenProcessPool:  # a user's scheme may hold what cannot be sent, such as an open model
        yield from starmap(function, chain(unfinished, calls))
