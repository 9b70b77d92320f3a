"""The little SVG that the sliders need: matplotlib takes too long for each move."""

from collections.abc import Sequence
from html import escape

from faceveil.core.arrays import Array
from faceveil.display.explorers import image

WIDTH, HEIGHT, MARGIN = 270, 170, 42


def points(x: Array, y: Array) -> str:
    """From shares of the panel's width and height."""
    return " ".join(f"{across * WIDTH:.1f},{(1 - up) * HEIGHT:.1f}" for across, up in zip(x, y, strict=True))


def line(x: Array, y: Array, colour: str) -> str:
    return f'<polyline points="{points(x, y)}" fill="none" stroke="{colour}" stroke-width="2"/>'


def dot(x: float, y: float, colour: str) -> str:
    return f'<circle cx="{x * WIDTH:.1f}" cy="{(1 - y) * HEIGHT:.1f}" r="5" fill="{colour}"/>'


def text(x: float, y: float, words: str, colour: str = "#333") -> str:
    return f'<text x="{x * WIDTH:.0f}" y="{(1 - y) * HEIGHT:.0f}" fill="{colour}">{escape(words)}</text>'


def panel(content: str, label: str, x_ticks: Sequence[str], y_ticks: Sequence[str] = ()) -> str:
    labels = [text(0.5, -0.2, label)]
    labels += [text(place / max(1, len(x_ticks) - 1), -0.09, tick) for place, tick in enumerate(x_ticks)]
    labels += [text(-0.08, place / (len(y_ticks) - 1) - 0.02, tick) for place, tick in enumerate(y_ticks)]
    width, height = WIDTH + MARGIN + 22, HEIGHT + MARGIN + 22
    source = (
        f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" font-size="12" '
        'font-family="sans-serif" text-anchor="middle"><rect width="100%" height="100%" fill="white"/>'
        f'<g transform="translate({MARGIN} 22)">'
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="none" stroke="#999"/>{content}{"".join(labels)}</g></svg>'
    )
    return image(source.encode(), "svg+xml", width)
