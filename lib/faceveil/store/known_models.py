"""What faceveil knows of the embeddings of its own face models. presets/README.md describes and credits the files."""

from pathlib import Path

import numpy as np

from faceveil.core.arrays import Arrays

FOLDER = Path(__file__).with_name("presets")
FEATURES = ("sface", "dlib")


def load_whitening(features: str) -> Arrays:
    """Return the `centre` (values) and the `whitening` (values x axes) of thousands of people's embeddings."""
    return {name: np.load(FOLDER / f"{features}-{name}.npy").astype(float) for name in ("centre", "whitening")}
