"""What faceveil knows of the embeddings of its own face models. presets/README.md describes and credits the files."""

from pathlib import Path

import numpy as np

from faceveil.core.arrays import Arrays

FOLDER = Path(__file__).with_name("presets")
FEATURES = ("sface", "dlib")


def load_whitening(features: str) -> Arrays:
    """Load the whitening that was fitted on thousands of people's embeddings by a known face model.

    Args:
        features: The model's name, which is one of `FEATURES`.

    Returns:
        The `centre` (values) of the embeddings at unit length, and their `whitening` (values x axes).
    """
    return {name: np.load(FOLDER / f"{features}-{name}.npy").astype(float) for name in ("centre", "whitening")}
