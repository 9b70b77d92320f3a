"""Rebuild a picture of a face from its embedding. Nothing is trained: a few other people's photos are enough.

A picture is the mean face plus a weighted sum of eigenfaces, which is then bent a little to change the face's shape.
The weights and the bends descend on the recogniser's gradient, until the picture's embedding is like the given one.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
import torch
from scipy.special import expit
from torch import Tensor
from torch.nn import functional

from faceveil.core.arrays import Array, seeded, unit
from faceveil.core.threads import in_threads
from faceveil.features.network import Network
from faceveil.features.opencv import MARGIN, PORTRAIT_SIDE
from faceveil.features.pca import fit_eigenfaces

# These were chosen on people of LFW who are not among those whom docs/results.md reports on.
EIGENFACES = 600
COARSE = 0.15  # This power of an eigenface's spread, against the twentieth's, favours the coarse ones over the fine.
STEPS = 20
LEARNING_RATE = 0.5
PENALTY = 0.0008  # on the squared weights, which keeps the picture a likely face
SOFTNESS = (0.9, 0.3)  # of the gradient, in the first step and in the last
CLARITY = 0.13  # A recogniser gives a clearer face a longer embedding, so the logarithm of that length is rewarded.
KNOTS = 8  # A picture is bent at so many points across, and so many down.
BEND = 0.006  # The usual move of such a point, as a share of half the picture's side.
JITTER = 0.02  # The detector will not align the picture exactly, so each step moves the crop by about this share.
PICTURE_SIDE = 224  # A detector aligns a larger picture better.
PUSH = 0.15  # The penalty pulls a picture towards the mean face, so the target is moved this far away from that.
CROP_SHARE = 1 - 2 * MARGIN / PORTRAIT_SIDE  # The recogniser sees this much of a picture's side.
CORE = np.s_[:, 60:128, 48:112]  # From the eyes to the mouth. Portraits get the same brightness and contrast there.
OVAL = (0.62, 0.8)  # Beyond this share of its width and height, a picture fades into the mean.
OVAL_RAISED = 0.02


def eigenfaces_of(portraits: Array) -> tuple[Array, Array]:
    """Return the mean (side x side) of N x side x side portraits and their mirror images, and their eigenfaces.

    The eigenfaces are components x side x side. Each is scaled to about the faces' spread along it.
    """
    levels = portraits[CORE].mean((1, 2), keepdims=True)
    contrasts = portraits[CORE].std((1, 2), keepdims=True)
    faces = (portraits - levels) / contrasts * contrasts.mean() + levels.mean()
    faces = np.concatenate([faces, faces[:, :, ::-1]])
    mean = faces.mean(0)

    down, across = np.meshgrid(*[np.linspace(-1, 1, PORTRAIT_SIDE)] * 2, indexing="ij")
    oval = expit(20 * (1 - np.hypot(across / OVAL[0], (down + OVAL_RAISED) / OVAL[1])))
    components = fit_eigenfaces((faces - mean) * oval, min(EIGENFACES, len(faces) - 1))
    spreads = np.sqrt(components.variances)
    spreads *= (spreads / spreads[20]) ** COARSE
    return mean, np.ascontiguousarray(components.pictures * spreads[:, None, None])


@dataclass(frozen=True)
class Rebuilder:
    """A recogniser, with the mean face and the eigenfaces from which its embeddings are turned into pictures."""

    network: Network
    mean: Tensor
    eigenfaces: Tensor

    @classmethod
    def of(cls, path: Path, portraits: Array, device: str = "cpu") -> Self:
        """Return a rebuilder for the recogniser in an ONNX file, which knows these N x side x side portraits."""
        mean, eigenfaces = eigenfaces_of(portraits)
        tensors = (torch.tensor(each, dtype=torch.float32, device=device) for each in (mean, eigenfaces))
        return cls(Network(path, mean, device), *tensors)

    def pictures(self, embeddings: Array) -> Iterator[Array]:
        """Yield a picture for each of N x n embeddings. Each core rebuilds one at a time."""
        threads = torch.get_num_threads()
        torch.set_num_threads(1)  # A picture must not depend on the number of cores.
        try:
            yield from in_threads(self.picture, embeddings)
        finally:
            torch.set_num_threads(threads)

    def picture(self, embedding: Array) -> Array:
        """Return a grey picture of 8 bits, side x side, whose embedding is like this one."""
        device = self.mean.device
        target = torch.tensor(unit(embedding.astype(float)) - PUSH * self.network.mean_embedding, device=device).float()
        weights = torch.zeros(len(self.eigenfaces), device=device, requires_grad=True)
        bends = torch.zeros(2, KNOTS, KNOTS, device=device, requires_grad=True)
        optimiser = torch.optim.Adam([weights, bends], betas=(0.6, 0.99))
        moves = seeded("moves of the crop").normal(0, JITTER, (STEPS, 2, 3))
        for step, softness in enumerate(np.linspace(*SOFTNESS, STEPS)):
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - step / STEPS)
            crop = self.draw(weights, bends, self.network.side, CROP_SHARE, moves[step])
            seen = self.network(crop.expand(3, -1, -1), softness)
            likeness = functional.cosine_similarity(seen, target, dim=0) + CLARITY * seen.norm().log()
            optimiser.zero_grad()
            (PENALTY * (weights.square().sum() + bends.square().sum()) - likeness).backward()
            optimiser.step()
        return self.draw(weights, bends, PICTURE_SIDE).round().to(torch.uint8).numpy(force=True)

    def draw(self, weights: Tensor, bends: Tensor, side: int, share: float = 1, move: Array | float = 0) -> Tensor:
        """Return a picture, or its middle, as side x side values from 0 to 255.

        Args:
            weights: one for each eigenface.
            bends: 2 x knots x knots, the shifts across and the shifts down.
            side: the number of pixels on a side of the result.
            share: how much of the picture's width and height the result shows.
            move: 2 x 3, a small affine move of the part that is shown.
        """
        straight = self.mean + (self.eigenfaces.flatten(1).T @ weights).view_as(self.mean)
        # For each pixel of the result, `sources` holds the point that it is taken from. The picture spans -1 to 1.
        matrix = straight.new_tensor(share * (np.eye(2, 3) + move))
        sources = functional.affine_grid(matrix[None], [1, 1, side, side], align_corners=False)

        knots_away = (np.linspace(-share, share, side)[:, None] - np.linspace(-1, 1, KNOTS)) * (KNOTS - 1) / 2
        reach = straight.new_tensor(np.exp(-2 * knots_away**2))  # side x knots
        mirrored = torch.stack([-bends[0], bends[1]]).flip(2)  # Both halves of a face bend alike.
        shifts = BEND * reach @ (bends + mirrored) @ reach.T
        sources = sources + shifts.permute(1, 2, 0)
        bent = functional.grid_sample(straight[None, None], sources, padding_mode="border", align_corners=False)
        return bent[0, 0].clip(0, 255)
