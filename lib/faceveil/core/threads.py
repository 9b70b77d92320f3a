"""Use every core without letting their number change a result."""

from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from joblib import Parallel, delayed, parallel_config

Result = TypeVar("Result")


def on_all_cores(function: Callable[..., Result], calls: Iterable[tuple[Any, ...]]) -> Iterator[Result]:
    """Yield `function(*call)` for each call, in order. One BLAS thread each keeps the last digits the same."""
    with parallel_config("loky", inner_max_num_threads=1, idle_worker_timeout=30):
        parallel = Parallel(n_jobs=-1, return_as="generator", max_nbytes=None)  # no biometric data in temporary files
    return parallel(delayed(function)(*call) for call in calls)


def in_threads(function: Callable[[Any], Result], items: Iterable[Any]) -> Iterator[Result]:
    """The same for short work inside NumPy or torch, which would not repay starting processes."""
    return Parallel(n_jobs=-1, backend="threading", return_as="generator")(map(delayed(function), items))
