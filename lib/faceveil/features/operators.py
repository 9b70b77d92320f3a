"""The ONNX operators that face recognisers are made of, in torch.

Each function takes a node's inputs in order, and its attributes by name. The converters that exist either cannot read
SFace's graph, or take three times as long for a gradient.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional


class Rectifier(torch.autograd.Function):
    """A PReLU or a ReLU whose value is exact, and whose gradient bends smoothly where the true one jumps.

    The true gradient leads to patterns that only this one network takes for the person. The smooth one leads to a face
    that other recognisers know too. The gradient bends over about `width` on either side of 0.
    """

    @staticmethod
    def forward(context: Any, x: Tensor, slopes: Tensor, width: float) -> Tensor:
        context.save_for_backward(x, slopes)
        context.width = max(width, 1e-12)
        if slopes.numel() == 1 or slopes.numel() == x.shape[1] == len(slopes):  # This is several times quicker.
            return functional.prelu(x, slopes.ravel())
        return torch.where(x > 0, x, slopes * x)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        x, slopes = context.saved_tensors
        through_relu = (x * (1 / context.width)).sigmoid_().mul_(gradient)
        return through_relu.lerp_(gradient, slopes), None, None


def _numbers(values: Any) -> list[int]:
    """Return axes or a shape, which older graphs give as an attribute and newer ones as an input."""
    return [int(value) for value in values]


def _padded(x: Tensor, pads: Any, value: float = 0) -> tuple[Tensor, tuple[int, int]]:
    """Return pictures, and the padding that they still need on both sides. Uneven padding is added here."""
    top, left, bottom, right = pads
    if (top, left) == (bottom, right):
        return x, (top, left)
    return functional.pad(x, (left, right, top, bottom), value=value), (0, 0)


def _conv(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    strides: Any = 1,
    pads: Any = (0, 0, 0, 0),
    dilations: Any = 1,
    group: int = 1,
    **_: Any,
) -> Tensor:
    x, padding = _padded(x, pads)
    return functional.conv2d(x, weight, bias, strides, padding, dilations, group)


def _max_pool(x: Tensor, *, kernel_shape: Any, strides: Any = 1, pads: Any = (0, 0, 0, 0), **others: Any) -> Tensor:
    x, padding = _padded(x, pads, -torch.inf)
    return functional.max_pool2d(x, kernel_shape, strides, padding, ceil_mode=bool(others.get("ceil_mode")))


def _average_pool(x: Tensor, *, kernel_shape: Any, strides: Any = 1, pads: Any = (0, 0, 0, 0), **others: Any) -> Tensor:
    x, padding = _padded(x, pads)
    flags = (bool(others.get("ceil_mode")), bool(others.get("count_include_pad")))
    return functional.avg_pool2d(x, kernel_shape, strides, padding, *flags)


def _batch_norm(x: Tensor, scale: Tensor, bias: Tensor, mean: Tensor, variance: Tensor, **others: Any) -> Tensor:
    return functional.batch_norm(x, mean, variance, scale, bias, eps=others.get("epsilon", 1e-5))


def _layer_norm(x: Tensor, scale: Tensor, bias: Tensor | None = None, **others: Any) -> Tensor:
    return functional.layer_norm(x, scale.shape, scale, bias, others.get("epsilon", 1e-5))


def _gemm(a: Tensor, b: Tensor, c: Any = 0, *, alpha: float = 1, beta: float = 1, **flags: int) -> Tensor:
    product = (a.T if flags.get("transA") else a) @ (b.T if flags.get("transB") else b)
    return alpha * product + beta * c


def _reshape(x: Tensor, shape: Tensor, **_: Any) -> Tensor:
    return x.reshape([side or x.shape[axis] for axis, side in enumerate(_numbers(shape))])


def _unsqueeze(x: Tensor, axes: Any) -> Tensor:
    rank = x.ndim + len(axes)
    for axis in sorted(axis % rank for axis in _numbers(axes)):
        x = x.unsqueeze(axis)
    return x


def _reduction(reduce: Callable[..., Tensor]) -> Callable[..., Tensor]:
    def operator(x: Tensor, axes: Any = None, *, keepdims: int = 1, **_: Any) -> Tensor:
        return reduce(x, dim=None if axes is None else _numbers(axes), keepdim=bool(keepdims))

    return operator


# These take the `width` of a `Rectifier` besides their attributes.
RECTIFIERS: dict[str, Callable[..., Tensor]] = {
    "LeakyRelu": lambda x, width, alpha=0.01: Rectifier.apply(x, x.new_full((1,), alpha), width),
    "PRelu": lambda x, slopes, width: Rectifier.apply(x, slopes, width),
    "Relu": lambda x, width: Rectifier.apply(x, x.new_zeros(1), width),
}
OPERATORS: dict[str, Callable[..., Tensor]] = RECTIFIERS | {
    "Add": torch.add,
    "AveragePool": _average_pool,
    "BatchNormalization": _batch_norm,
    "Clip": torch.clip,
    "Concat": lambda *parts, axis: torch.cat(parts, axis),
    "Conv": _conv,
    "Div": torch.div,
    "Erf": torch.erf,
    "Expand": lambda x, shape: x.expand(torch.broadcast_shapes(x.shape, _numbers(shape))),
    "Flatten": lambda x, axis=1: x.reshape(x.shape[:axis].numel(), -1),
    "Gather": lambda x, indices, axis=0: x[(slice(None),) * (axis % x.ndim) + (indices,)],
    "Gelu": functional.gelu,
    "Gemm": _gemm,
    "GlobalAveragePool": lambda x: x.mean((2, 3), keepdim=True),
    "HardSigmoid": lambda x, alpha=0.2, beta=0.5: (alpha * x + beta).clip(0, 1),
    "HardSwish": functional.hardswish,
    "Identity": lambda x: x,
    "LayerNormalization": _layer_norm,
    "MatMul": torch.matmul,
    "MaxPool": _max_pool,
    "Mul": torch.mul,
    "Pow": torch.pow,
    "ReduceL2": _reduction(torch.linalg.vector_norm),
    "ReduceMean": _reduction(torch.mean),
    "ReduceSum": _reduction(torch.sum),
    "Reshape": _reshape,
    "Sigmoid": torch.sigmoid,
    "Softmax": lambda x, axis=-1: x.softmax(axis),
    "Sqrt": torch.sqrt,
    "Squeeze": lambda x, axes=None: x.squeeze() if axes is None else x.squeeze(_numbers(axes)),
    "Sub": torch.sub,
    "Tanh": torch.tanh,
    "Transpose": lambda x, perm: x.permute(perm),
    "Unsqueeze": _unsqueeze,
}
