"""The files of a run that are for other programs."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from faceveil.benchmark.recognition import ANALYSES, Recognition
from faceveil.data import Samples
from faceveil.display import tables
from faceveil.display.exhibits.data import as_ids, opaque_ids
from faceveil.schemes.scoring import NORMAL

if TYPE_CHECKING:
    from faceveil.result import Result


def score_files(samples: Samples, recognition: Recognition) -> dict[str, bytes]:
    """The first split's comparisons in bob.bio's layout. They go by id, which the names' order would decode."""
    import pyarrow as pa
    from pyarrow import csv

    (people, probes), files = opaque_ids(samples), {}
    for scenario in recognition.scenarios:
        scores = recognition.scores(0, scenario)
        order = np.argsort(people[scores.claimed] * len(probes) + probes[scores.row])
        table = pd.DataFrame(
            {
                "bio_ref_subject_id": as_ids("s", people[scores.claimed[order]]),
                "probe_subject_id": as_ids("s", people[scores.owner[order]]),
                "probe_key": as_ids("p", probes[scores.row[order]]),
                "score": 0.0 - scores.distance[order],
            }
        )
        rows = pa.BufferOutputStream()
        csv.write_csv(pa.table(table), rows, csv.WriteOptions(include_header=False, quoting_style="none"))
        name = recognition.configuration.name + ("" if scenario == NORMAL else f"-{scenario}")
        files[f"scores/{name}.csv"] = f"{','.join(table)}\n".encode() + rows.getvalue().to_pybytes()
    return files


def recognition_files(result: Result) -> dict[str, bytes]:
    found = {"eer": result.eer} | {name: result.analysis(name) for name in ANALYSES}
    return {f"{name}.csv": tables.to_csv(table) for name, table in found.items() if len(table)}


def security_files(result: Result) -> dict[str, bytes]:
    """With each threat's best linker's distances as two plain lists, which the reference code of D-sys reads."""
    files = {"security.csv": tables.to_csv(result.security)}
    for security in result.securities:
        for key, distances in security.arrays.items():
            if key.endswith("mated"):
                lines = "".join(f"{distance:.7g}\n" for distance in np.sort(distances).tolist())
                files[f"linkability/{security.configuration.name}-{key.replace('/', '-')}.txt"] = lines.encode()
    return files
