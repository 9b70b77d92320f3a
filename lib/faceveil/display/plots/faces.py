"""Pictures of faces and of matrices."""

from collections.abc import Mapping

import numpy as np

from faceveil.core.arrays import Array
from faceveil.display.plots import Sheet, plain

FACE_INCHES = 0.76
LABEL_INCHES = 0.24


def face_rows(rows: Mapping[str, Array], *, stretch: bool = False) -> Sheet:
    """Draw labelled rows of faces.

    Args:
        rows: N x height x width grey pictures for each label, with values from 0 to 255.
        stretch: whether to scale each picture to the whole range from black to white, whatever its values.
    """
    longest = max(4, *map(len, rows.values()))
    _, height, width = next(iter(rows.values())).shape
    face_height = FACE_INCHES * height / width
    row_height = LABEL_INCHES + face_height
    sheet = Sheet(size=(longest * FACE_INCHES, len(rows) * row_height), margins=(0, 0, 0, 0))
    (ax,) = sheet.axes
    for row, (label, pictures) in enumerate(rows.items()):
        top = row * row_height + LABEL_INCHES
        ax.text(0.02, top - 0.06, plain(label), fontsize=10)
        for column, picture in enumerate(pictures):
            extent = (column + 0.02, column + 0.98, top + face_height, top)
            ax.imshow(picture, "gray", clim=None if stretch else (0, 255), extent=extent, aspect="auto")
    ax.set(xlim=(0, longest), ylim=(len(rows) * row_height, 0))
    ax.set_axis_off()
    return sheet


def matrices(named: Mapping[str, Array]) -> Sheet:
    """Draw a heat map of each matrix, in which red is positive and blue is negative.

    Args:
        named: a rows x columns matrix for each title.
    """
    titles = ["{} ({} × {})".format(name, *matrix.shape) for name, matrix in named.items()]
    sheet = Sheet(titles, (2.6, 2.6), (0.15, 0.15, 0.15, 0.35), columns=4)
    for ax, matrix in zip(sheet.axes, named.values(), strict=True):
        rows, columns = matrix.shape
        limit = 1.5 * np.quantile(abs(matrix), 0.9) or 1
        ax.imshow(matrix, "RdBu_r", vmin=-limit, vmax=limit, aspect="auto", interpolation="nearest")
        ax.set_box_aspect(np.clip(rows / columns, 0.1, 10))
        ax.set_axis_off()
    return sheet
