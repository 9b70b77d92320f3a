"""What the notebooks hand to each other, as the arrays of a stage and back. Nothing is pickled."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.pooling import Finding
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.security import Security
from faceveil.benchmark.study import Features, Study
from faceveil.core.arrays import Array, Arrays
from faceveil.core.packing import as_array, flattened, from_array, nested
from faceveil.core.params import Params
from faceveil.data import Samples
from faceveil.data.pairs import Pairs
from faceveil.features.extractor import Extractor


def pack_study(study: Study) -> Arrays:
    """Return all of a study but its parameters and its generators."""
    features = {}
    for name, each in study.features.items():
        features[name] = {"vectors": each.vectors, "extractor": each.extractor.arrays()}
    return flattened(
        {
            "samples": _pack_samples(study.samples),
            "pairs": study.pairs and study.pairs._asdict(),
            "features": features,
            "embeddings": study.embeddings,
            "face_counts": study.face_counts,
            "weights": study.weights,
        }
    )


def unpack_study(arrays: Mapping[str, Array], params: Params) -> Study:
    """Return the study that `pack_study` was given, with these parameters."""
    saved = nested(arrays)
    features = {}
    for name, each in saved.get("features", {}).items():
        features[name] = Features(each.get("vectors", {}), Extractor.from_arrays(each["extractor"]))
    samples = _unpack_samples(saved["samples"])
    pairs = Pairs(**saved["pairs"]) if "pairs" in saved else None
    embeddings = saved.get("embeddings", {})
    return Study(samples, params, pairs, features, embeddings, saved.get("face_counts"), saved.get("weights", {}))


def _pack_samples(samples: Samples) -> dict[str, Any]:
    traits = {name: _pack_samples(trait) for name, trait in samples.traits.items()}
    return {"values": samples.values, "listing": samples.listing, "traits": traits}


def _unpack_samples(saved: dict[str, Any]) -> Samples:
    traits = {name: _unpack_samples(trait) for name, trait in saved.get("traits", {}).items()}
    return Samples(saved["values"], saved["listing"], traits)


def pack_recognition(recognition: Recognition) -> Arrays:
    tables = {"rates": recognition.rates, **recognition.analyses}
    return {**recognition.arrays, "tables": as_array({name: table.to_dict("list") for name, table in tables.items()})}


def unpack_recognition(configuration: Configuration, arrays: Mapping[str, Array]) -> Recognition:
    tables = {name: pd.DataFrame(columns) for name, columns in from_array(arrays["tables"]).items()}
    return Recognition(configuration, tables.pop("rates"), arrays, tables)


def pack_security(security: Security) -> Arrays:
    return security.arrays | {"findings": as_array(security.findings)}


def unpack_security(configuration: Configuration, arrays: Mapping[str, Array]) -> Security:
    return Security(configuration, [Finding(*row) for row in from_array(arrays["findings"])], dict(arrays))
