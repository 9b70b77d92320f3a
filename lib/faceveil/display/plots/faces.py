"""Pictures of faces and matrices, and of who plays which part in a split."""

from collections.abc import Mapping

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.patches import Patch

from faceveil.core.arrays import Array
from faceveil.core.protocols import Split
from faceveil.display.plots import GENUINE, IMPOSTOR, Sheet, plain

ROLES = {"background": "#bbbbbb", "enrolls": GENUINE, "probes": IMPOSTOR}
PEOPLE_SHOWN, SAMPLES_SHOWN = 40, 20
INCHES_FOR_A_FACE, LABEL_INCHES = 0.76, 0.24


def face_rows(rows: Mapping[str, Array], *, stretch: bool = False) -> Sheet:
    """A labelled row for each array of grey pictures, count x height x width. `stretch` gives each all greys."""
    columns, (height, width) = max(map(len, rows.values())), next(iter(rows.values())).shape[1:]
    gap = round(LABEL_INCHES / INCHES_FOR_A_FACE * (width + 4))
    strips = []
    for pictures in rows.values():
        if stretch:
            lowest, span = pictures.min((1, 2), keepdims=True), np.ptp(pictures, (1, 2), keepdims=True)
            pictures = 255 * (pictures - lowest) / span.clip(min=1e-12)
        padding = [(0, columns - len(pictures)), (gap, 0), (2, 2)]
        strips.append(np.hstack(list(np.pad(pictures.astype(float), padding, constant_values=255))))
    picture, inches = np.vstack(strips), max(columns, 4) * INCHES_FOR_A_FACE
    sheet = Sheet(
        size=(inches, columns * INCHES_FOR_A_FACE * picture.shape[0] / picture.shape[1]), margins=(0, 0, 0, 0)
    )
    (ax,) = sheet
    ax.imshow(picture, cmap="gray", vmin=0, vmax=255)
    for number, label in enumerate(rows):
        ax.text(2, number * (height + gap) + 0.75 * gap, plain(label), fontsize=10)
    ax.set_anchor("W")
    ax.set_axis_off()
    return sheet


def matrices(named: Mapping[str, Array]) -> Sheet:
    """A heat map for each matrix: red is positive, and blue negative."""
    titles = [f"{name} ({' × '.join(map(str, matrix.shape))})" for name, matrix in named.items()]
    sheet = Sheet(titles, size=(2.6, 2.6), margins=(0.15, 0.15, 0.15, 0.35), columns=4)
    for ax, matrix in zip(sheet, named.values(), strict=True):
        limit, (rows, columns) = 1.5 * np.quantile(np.abs(matrix), 0.9) or 1, matrix.shape
        ax.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
        ax.set_box_aspect(np.clip(rows / columns, 1 / 10, 10))
        ax.set_axis_off()
    return sheet


def roles(split: Split) -> Sheet:
    sheet, owners = Sheet(size=(4.4, 2.2), legend_lines=1), split.evaluation.owners
    role = np.zeros(len(owners))
    role[split.evaluation.enroll_rows], role[split.evaluation.probe_rows] = 1, 2
    people = [role[owners == person][:SAMPLES_SHOWN] for person in np.unique(owners)[:PEOPLE_SHOWN]]
    grid = np.array([np.pad(own, (0, max(map(len, people)) - len(own)), constant_values=np.nan) for own in people])
    (ax,) = sheet
    ax.pcolormesh(grid.T, cmap=ListedColormap(list(ROLES.values())), vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
    sheet.legend_below(ax, 3, handles=[Patch(color=colour, label=name) for name, colour in ROLES.items()])
    ax.set(xlabel="person", ylabel="sample")
    ax.locator_params(integer=True)
    return sheet
