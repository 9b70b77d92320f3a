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
from faceveil.core.packing import as_array, flattened, from_array, within
from faceveil.core.params import Params
from faceveil.data import Samples
from faceveil.data.pairs import Pairs
from faceveil.features.extractor import Extractor


def pack_study(study: Study) -> Arrays:
    """Return all of a study but its parameters and its generators."""
    nested: dict[str, Any] = {
        "values": study.samples.values,
        "listing": study.samples.listing,
        "pairs": study.pairs._asdict() if study.pairs else None,
        "embeddings": study.embeddings,
        "face_counts": study.face_counts,
        "vectors": {name: features.vectors for name, features in study.features.items()},
        "extractors": {name: features.extractor.arrays() for name, features in study.features.items()},
    }
    return flattened(nested)


def unpack_study(arrays: Mapping[str, Array], params: Params) -> Study:
    features = {}
    for name in _names_within(arrays, "vectors"):
        extractor = Extractor.from_arrays(within(arrays, f"extractors/{name}"))
        features[name] = Features(within(arrays, f"vectors/{name}"), extractor)
    samples = Samples(arrays["values"], within(arrays, "listing"))
    pairs = within(arrays, "pairs")
    embeddings = within(arrays, "embeddings")
    return Study(samples, params, Pairs(**pairs) if pairs else None, features, embeddings, arrays.get("face_counts"))


def unpack_generators(arrays: Mapping[str, Array]) -> dict[str, Arrays]:
    return {key: within(arrays, f"generators/{key}") for key in _names_within(arrays, "generators")}


def pack_table(table: pd.DataFrame) -> Array:
    return as_array(table.to_dict("list"))


def unpack_table(array: Array) -> pd.DataFrame:
    return pd.DataFrame(from_array(array))


def pack_recognition(recognition: Recognition) -> Arrays:
    analyses = {name: pack_table(table) for name, table in recognition.analyses.items()}
    return flattened({**recognition.arrays, "rates": pack_table(recognition.rates), "analyses": analyses})


def unpack_recognition(configuration: Configuration, arrays: Mapping[str, Array]) -> Recognition:
    analyses = {name: unpack_table(array) for name, array in within(arrays, "analyses").items()}
    return Recognition(configuration, unpack_table(arrays["rates"]), arrays, analyses)


def pack_security(security: Security) -> Arrays:
    return security.arrays | {"findings": as_array(security.findings)}


def unpack_security(configuration: Configuration, arrays: Mapping[str, Array]) -> Security:
    return Security(configuration, [Finding(*row) for row in from_array(arrays["findings"])], dict(arrays))


def _names_within(arrays: Mapping[str, Array], name: str) -> list[str]:
    """Return the names that follow this one in the arrays' paths, each once."""
    return list(dict.fromkeys(path.split("/")[1] for path in arrays if path.startswith(f"{name}/")))
