"""Systems for the face models that faceveil knows, so that a store needs no data. presets/README.md credits them."""

import json
from dataclasses import dataclass

import numpy as np

from faceveil.core.forecast import Measured, OpeningCosts
from faceveil.core.metrics import Estimate
from faceveil.core.space import Space
from faceveil.features.extractor import Extractor
from faceveil.schemes.lock import Lock
from faceveil.schemes.whitened import WhitenedCosine
from faceveil.store.known_models import FOLDER, load_whitening
from faceveil.store.system import System

SCHEMES = {"lock": Lock, "unprotected": WhitenedCosine}


@dataclass(frozen=True)
class Preset:
    """A ready-made system, with the error rates and the costs of opening a lock that were measured for it."""

    system: System
    fmr: float  # The settings were chosen to keep to this FMR, on every set of people that they were chosen on.
    measured: list[Measured]
    costs: OpeningCosts | None


def load_preset(features: str = "sface", scheme: str = "lock") -> Preset:
    """Load one of the presets that come with faceveil.

    Args:
        features: The face model, which is "sface" or "dlib".
        scheme: The scheme, which is "lock" or "unprotected".

    Returns:
        The preset. Its `system` is what `Store.create` takes.
    """
    about = json.loads((FOLDER / f"{features}.json").read_text())
    entry = about[scheme]
    whitening = load_whitening(features)
    system = System(
        features=features,
        model_identity=about["model_identity"],
        input_shape=whitening["centre"].shape,
        extractor=Extractor(np.zeros(1), None, Space("real")),
        scheme_name=scheme,
        scheme=SCHEMES[scheme](**entry["settings"], **whitening),
        threshold=entry["threshold"],
        enroll_samples=about["enroll_samples"],
    )
    measured = [
        Measured(row["where"], row["enroll_samples"], Estimate(*row["fnmr"]), Estimate(*row["fmr"]))
        for row in entry["measured"]
    ]
    return Preset(system, about["fmr"], measured, OpeningCosts(**entry["costs"]) if entry["costs"] else None)
