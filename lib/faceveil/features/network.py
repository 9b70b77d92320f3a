"""A face recogniser's ONNX graph, run in torch so that its embedding has a gradient."""

from pathlib import Path

import numpy as np
import onnx_ir
import torch
from numpy.typing import ArrayLike
from onnxscript.optimizer import optimize_ir
from PIL import Image
from torch import Tensor

from faceveil.core.arrays import unit
from faceveil.core.errors import FaceveilError
from faceveil.features.opencv import MARGIN
from faceveil.features.operators import OPERATORS, RECTIFIERS
from faceveil.features.recogniser import Recogniser

LEAST_AGREEMENT = 0.9999  # The cosine with OpenCV's embedding, below which the graph has been misread.


class Network:
    """The recogniser in an ONNX file. It is fed as `Recogniser` feeds it, and refused unless the two agree.

    Args:
        path: the ONNX file.
        mean_face: a grey portrait, on which the network is tried, and the usual spread in each layer is measured.
        device: where torch runs.

    Attributes:
        side: the width and the height of the crop that it takes.
        mean_embedding: the embedding of the mean face, at unit length.
    """

    def __init__(self, path: Path, mean_face: ArrayLike, device: str = "cpu") -> None:
        self._opencv = Recogniser(path)
        self.side = self._opencv.side
        self._spreads: dict[str | None, float] = {}
        middle = Image.fromarray(np.asarray(mean_face, np.uint8)[MARGIN:-MARGIN, MARGIN:-MARGIN])
        crop = np.array(middle.resize((self.side, self.side)).convert("RGB"))
        ((self._output, expected),) = self._opencv.outputs(crop).items()
        try:
            self._load(path, device)
            pixels = torch.tensor(crop.transpose(2, 0, 1), dtype=torch.float32, device=device, requires_grad=True)
            embedding = self(pixels)
            (gradient,) = torch.autograd.grad(embedding[0], pixels)
        except Exception as error:  # A user's graph can fail in any way.
            raise FaceveilError(f"{path.name} cannot be differentiated: {error}") from error
        self.mean_embedding = unit(expected)
        agreement = unit(embedding.numpy(force=True)) @ self.mean_embedding
        if not agreement >= LEAST_AGREEMENT:
            raise FaceveilError(
                f"{path.name} cannot be differentiated: torch's embedding has a cosine of only {agreement:.4f} with "
                "OpenCV's. Export the model with explicit padding, and in 32 bits"
            )
        if not (gradient.any() and np.isfinite(gradient.numpy(force=True)).all()):
            raise FaceveilError(f"{path.name} cannot be differentiated: its gradient is zero or not finite")

    def __call__(self, crop: Tensor, softness: float = 0) -> Tensor:
        """Return the embedding of an aligned crop.

        Args:
            crop: 3 x side x side, with RGB values from 0 to 255.
            softness: the width of each `Rectifier`, as a share of its input's spread. It changes only the gradient.
        """
        batch = crop[None].contiguous(memory_format=torch.channels_last)  # Convolutions are quickest in this order.
        if self._opencv.channels_last:
            batch = batch.permute(0, 2, 3, 1)
        values = self._constants | {self._input: batch if self._opencv.scales_itself else batch / 127.5 - 1}
        for operator, inputs, attributes, output in self._steps:
            if operator in RECTIFIERS:
                if output not in self._spreads:  # The first crop is the mean face.
                    self._spreads[output] = _spread(values[inputs[0]].detach())
                attributes = attributes | {"width": softness * self._spreads[output]}
            values[output] = OPERATORS[operator](*(values.get(name) for name in inputs), **attributes)
        return values[self._output].ravel()

    def _load(self, path: Path, device: str) -> None:
        """Read the graph for one crop, with all that does not depend on the crop worked out in advance."""
        model = onnx_ir.load(path)
        graph = model.graph
        while len(graph.inputs) > 1:  # Older graphs list their weights as inputs too, which keeps those from folding.
            graph.inputs.pop()
        (crop,) = graph.inputs
        crop.shape = onnx_ir.Shape(
            (1, self.side, self.side, 3) if self._opencv.channels_last else (1, 3, self.side, self.side)
        )
        optimize_ir(model, should_fold=lambda node: True)
        if missing := sorted({node.op_type for node in graph} - OPERATORS.keys()):
            raise ValueError(
                f"faceveil has no gradient for its operator {', '.join(missing)}. If the model is quantised, give the "
                "one that it was made from"
            )

        self._input = crop.name
        self._constants: dict[str | None, Tensor] = {}
        for name, value in graph.initializers.items():
            assert value.const_value is not None
            self._constants[name] = torch.tensor(value.const_value.numpy(), device=device)
        self._steps = []
        for node in graph:
            inputs = [value.name if value else None for value in node.inputs]  # An optional one may be left out.
            attributes = {name: attribute.value for name, attribute in node.attributes.items()}
            self._steps.append((node.op_type, inputs, attributes, node.outputs[0].name))


def _spread(values: Tensor) -> float:
    """Return how much a layer's 1 x channels x ... values usually vary within one channel."""
    return float(values.reshape(values.shape[1], -1).std(1, correction=0).mean())
