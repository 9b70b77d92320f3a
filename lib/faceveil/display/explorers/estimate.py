"""A slider for how good a thief's estimate is, with the picture that is rebuilt from it."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array
from faceveil.data.images import fitted
from faceveil.display.explorers import Explorer, set_stops, slider, svg


class EstimateExplorer(Explorer):
    """One victim's portrait, beside the picture that each estimate gives.

    Args:
        cosines: how near each of the N estimates lies to the enrolled embedding, from the worst to the best.
        pictures: N x side x side, the picture that was rebuilt from each.
        accepted: for each picture, the share of the victim's other photos that accept it.
        portrait: a square picture of the victim.
    """

    def __init__(self, cosines: Sequence[float], pictures: Array, accepted: Sequence[float], portrait: Array) -> None:
        super().__init__()
        self._stops = list(zip(cosines, pictures, accepted, strict=True))
        self._portrait = portrait
        self.quality = slider()
        set_stops(self.quality, len(cosines), len(cosines) - 1)
        self.start(self.quality)

    def draw(self, moved: Any) -> None:
        cosine, picture, accepted = self._stops[self.quality.value]
        self.quality.description = f"cosine {cosine:.1f}"
        self.numbers.value = (
            f"An estimate with a cosine of <b>{cosine:.1f}</b> gives a picture that <b>{accepted:.0%}</b> of the "
            "victim's other photos accept."
        )
        side_by_side = np.hstack([fitted(Image.fromarray(self._portrait), picture.shape), picture])
        self.picture.value = f"{svg.photo(side_by_side)}<br>The victim is on the left, and the picture on the right."
