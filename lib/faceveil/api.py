"""`faceveil.load` and `faceveil.evaluate`: the workbook's measurements as two calls that write nothing."""

import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from faceveil.benchmark.bench import Bench
from faceveil.benchmark.configuration import baseline, left_out
from faceveil.benchmark.design import feature_lengths
from faceveil.benchmark.study import extract_features
from faceveil.benchmark.training import pretrain
from faceveil.core.errors import FaceveilError
from faceveil.data import Samples, samples_from_arrays
from faceveil.data.account import describe_grouping
from faceveil.features.models import face_model
from faceveil.result import Result
from faceveil.schemes.gan import check_device
from faceveil.workbook import steps
from faceveil.workbook.params import Params, validated


def load(data: str | Path, *, features: str | Path | None = None, subject_pattern: str | None = None) -> Samples:
    """Read "orl", a folder or an archive of photos, or an embeddings file.

    The result has `values` (N small grey pictures, or N x n embeddings), and N `subjects`, `files` and `groups`. With
    a face model as `features`, such as "sface", the values are its embeddings of the photos in which it finds a face.
    """
    params = validated({"data": data, "features": features, "subject_pattern": subject_pattern})
    samples = steps.read_samples(params)
    if features is None:
        return samples
    if not face_model(str(features)):
        raise FaceveilError(f"load embeds with a face model, which {features!r} is not: give it to evaluate instead")
    samples, embeddings, _ = steps.embedded(samples, params, [str(features)])
    return Samples(embeddings[str(features)], samples.listing)


def evaluate(
    values: ArrayLike | Samples | str | Path,
    subjects: ArrayLike | None = None,
    *,
    schemes: Any = ("gan_rp",),
    attacks: Sequence[Any] = (),
    groups: ArrayLike | Mapping[str, str] | str | Path | None = None,
    files: ArrayLike | None = None,
    roles: ArrayLike | None = None,
    progress: bool = True,
    **parameters: Any,
) -> Result:
    """Measure and attack schemes, beside the unprotected features.

    Args:
        values: N x n embeddings or N pictures. Or what `load` takes or gives, without `subjects`.
        subjects: the person in each of the N samples.
        schemes: names, classes or objects, as a list or as a dict from a label to each.
        attacks: `Attack` and `Linker` objects, which meet every scheme.
        groups: the group of each sample or, by a dict or a file, of each person.
        files: the photo behind each sample, which a list of `pairs` needs.
        roles: "enroll" or "probe" for each sample, to fix the split.
        progress: whether to show how the samples were grouped, and progress bars.
        parameters: any other key of docs/parameters.md.
    """
    if "data" in parameters:
        raise FaceveilError("evaluate takes the data as its first argument, without data=")
    if isinstance(groups, pd.Series) and subjects is not None and len(groups) != np.size(subjects):  # by person
        groups = groups.to_dict()
    paths = {"data": values, "groups": groups}
    params = validated(parameters | {key: path for key, path in paths.items() if isinstance(path, str | Path)})
    check_device(params.device)
    schemes = schemes if isinstance(schemes, list | tuple | Mapping) else [schemes]
    attacks = attacks if isinstance(attacks, list | tuple) else [attacks]

    def bar(items: Iterable[Any], total: int, doing: str) -> Iterable[Any]:
        return tqdm(items, doing, total, unit="scheme", disable=not progress)

    with threadpool_limits(1):  # the last digits must not depend on the number of cores
        samples = _samples(values, subjects, groups, files, roles, params)
        if progress:
            print(describe_grouping(samples), file=sys.stderr)
        steps.plan(params, feature_lengths(samples, steps.choose_features(samples, params)), schemes)  # fails early
        for sentence in left_out(schemes):
            print(sentence, file=sys.stderr)
        params = steps.settled(params, steps.choose_protocol(samples, params))
        samples, embeddings, face_counts = steps.acquire(samples, params)
        settings = steps.choose_features(samples, params)
        study = extract_features(steps.bare_study(samples, params), settings, embeddings)
        planned = steps.plan(params, {name: kind.length for name, kind in study.features.items()}, schemes)

        # All shapes of the paper's scheme share their generators.
        papers = next((configuration.scheme for configuration in planned if configuration.is_papers), None)
        pretrained = {name: pretrain(papers, study, name) for name in study.features} if papers else {}
        bench = Bench(study, steps.bench_settings(params), pretrained, papers, attacks)
        measured = bench.evaluate([*map(baseline, study.features), *planned], bar)
    return Result(measured, settings, face_counts, steps.shows_faces(samples, params))


def _samples(values: Any, subjects: Any, groups: Any, files: Any, roles: Any, params: Params) -> Samples:
    is_path, is_labelled = (
        isinstance(values, str | Path),
        any(labels is not None for labels in (subjects, files, roles)),
    )
    groups_of_samples = None if groups is None or isinstance(groups, Mapping | str | Path) else groups
    if is_path or isinstance(values, Samples):
        if is_labelled or groups_of_samples is not None:
            raise FaceveilError("loaded data has its own subjects, files, roles and groups: leave those arrays out")
    elif subjects is None:
        raise FaceveilError("evaluate needs the person in each sample: evaluate(values, subjects)")
    if not is_path and any(face_model(name) for name in params.features or []):
        raise FaceveilError(
            f"features {params.features} need the photos at full size: give evaluate their path, or embed them with "
            "faceveil.load(path, features=...)"
        )
    if is_path:
        samples = steps.read_samples(params)
    elif isinstance(values, Samples) and not params.background:
        samples = steps.with_groups(values, params)
    else:
        if isinstance(values, Samples):
            used = values.used
            values, subjects, groups_of_samples, files, roles = (
                values.values,
                used["subject"],
                values.groups,
                values.files,
                used["role"],
            )
        labels = {"groups": groups_of_samples, "files": files, "roles": roles}
        others = {"background": params.background, "subject_pattern": params.subject_pattern}
        samples = steps.with_groups(samples_from_arrays(values, subjects, **labels, **others), params)
    return samples.with_groups(groups) if isinstance(groups, Mapping) else samples
