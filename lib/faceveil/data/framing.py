"""Whether pictures are tight crops of faces, as the features that take the whole picture for the face need."""

from functools import cache

import numpy as np

from faceveil.core.arrays import Array
from faceveil.data.loading import load_samples
from faceveil.data.sources import EMBEDDED

EYES_TO_MOUTH = np.s_[38:98, 16:76]  # of an ORL picture
SIDE = 20  # of that square, as it is matched
# Its width as a share of the picture's shorter side is 0.65 in ORL, and about 0.35 in a head-and-shoulders photo.
SHARES = np.linspace(0.2, 1, 17)
TIGHT_SHARE = 0.5
LEAST_MATCH = 0.6


def looks_uncropped(values: Array) -> bool:
    """Whether N x H x W pictures show much besides a face, or the face in no fixed place. False for embeddings.

    The mean of tight, aligned crops is itself a face that fills the frame. No face model is needed to see that.
    """
    if values.ndim != 3:
        return False
    mean = values.mean(axis=0, dtype=np.float32)
    matches = [_best_match(mean, share) for share in SHARES]
    return bool(max(matches) < LEAST_MATCH or SHARES[np.argmax(matches)] < TIGHT_SHARE)


def _best_match(picture: Array, share: float) -> float:
    import cv2

    scale = SIDE / (share * min(picture.shape))
    resized = cv2.resize(picture, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
    return float(cv2.matchTemplate(_detail(resized), _mean_face(), cv2.TM_CCOEFF_NORMED).max())


@cache
def _mean_face() -> Array:
    import cv2

    mean = load_samples(EMBEDDED).values.mean(axis=0, dtype=np.float32)
    return _detail(cv2.resize(mean[EYES_TO_MOUTH], (SIDE, SIDE), interpolation=cv2.INTER_AREA))


def _detail(picture: Array) -> Array:
    """Without the slow changes of light, in which any bright blob looks like a face."""
    import cv2

    return picture - cv2.GaussianBlur(picture, (0, 0), 3)
