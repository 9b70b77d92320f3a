"""The little SVG that the sliders need, since matplotlib takes too long for each move.

Coordinates are shares of a panel's width and height, and count from its lower left corner.
"""

import io
from base64 import b64encode
from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np
from PIL import Image

from faceveil.core.arrays import Array

WIDTH = 270
HEIGHT = 170


def line(x: Any, y: Any, colour: str, fill: str = "none") -> str:
    points = " ".join(f"{across * WIDTH:.1f},{(1 - up) * HEIGHT:.1f}" for across, up in zip(x, y, strict=True))
    return f'<polyline points="{points}" stroke="{colour}" stroke-width="2" fill="{fill}" fill-opacity=".6"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x * WIDTH:.1f}" cy="{(1 - y) * HEIGHT:.1f}" r="5" fill="{colour}"/>'


def text(x: float, y: float, words: str, colour: str = "#333") -> str:
    return f'<text x="{x * WIDTH:.0f}" y="{(1 - y) * HEIGHT:.0f}" fill="{colour}">{escape(words)}</text>'


def panel(content: str, x_label: str, x_ticks: Sequence[str], *, has_rates: bool = True) -> str:
    """Return the HTML of a framed panel, with evenly spaced ticks and, if it `has_rates`, a y axis in per cent."""
    content += text(0.5, -0.2, x_label)
    for across, tick in zip(np.linspace(0, 1, len(x_ticks)), x_ticks, strict=True):
        content += text(across, -0.09, tick)
    if has_rates:
        content += "".join(text(-0.08, rate - 0.02, f"{rate:.0%}") for rate in (0, 0.5, 1))
    source = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="-42 -22 334 234" font-size="12" font-family="sans-serif" '
        'text-anchor="middle"><rect x="-42" y="-22" width="100%" height="100%" fill="white"/>'
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#999"/>{content}</svg>'
    )
    return image(source.encode(), "svg+xml", 334)


def image(content: bytes, kind: str, width: int) -> str:
    """Return the HTML of a picture that shrinks with a narrow window."""
    return f'<img src="data:image/{kind};base64,{b64encode(content).decode()}" style="width:{width}px;max-width:100%">'


def photo(pixels: Array) -> str:
    """Return the HTML of a grey picture, which is height x width with values from 0 to 255."""
    png = io.BytesIO()
    Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(png, "png")
    return image(png.getvalue(), "png", pixels.shape[1])
