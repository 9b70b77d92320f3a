"""Pictures of faces, and of who plays which part in a split."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from faceveil.core.arrays import Array
from faceveil.core.protocols import Cohort, Split
from faceveil.display.plots import panels
from faceveil.features.extractor import Extractor

ROLES = {"background": "#bbbbbb", "enrollment": "#0072b2", "probe": "#e69f00"}
PEOPLE_SHOWN, SAMPLES_SHOWN, VICTIMS_SHOWN = 80, 20, 10


def face_rows(rows: Mapping[str, Array], *, stretch: bool = False) -> Figure:
    """One labelled row of grey pictures for each entry. `stretch` gives each picture the full range of greys."""
    strips = []
    columns = max(map(len, rows.values()))
    for pictures in rows.values():
        if stretch:
            pictures = 255 * (pictures - pictures.min((1, 2), keepdims=True)) / np.ptp(pictures, (1, 2), keepdims=True)
        padding = [(0, columns - len(pictures)), (2, 2), (2, 2)]
        strips.append(np.hstack(list(np.pad(pictures.astype(float), padding, constant_values=255))))
    sheet = np.vstack(strips)
    figure, (ax,) = panels(1, 9, 7.8 * sheet.shape[0] / sheet.shape[1] + 0.1)
    ax.imshow(sheet, cmap="gray", vmin=0, vmax=255)
    ax.set(xticks=[], yticks=(np.arange(len(rows)) + 0.5) * len(strips[0]), yticklabels=list(rows), frame_on=False)
    ax.grid(visible=False)
    return figure


def recovered(extractor: Extractor, photos: Array, victims: Cohort, estimates: Array) -> Figure:
    """Enrolled photos, above what their features hold and what an attack got back."""
    shown = victims.only(slice(VICTIMS_SHOWN))
    enrolled = photos[shown.enroll_rows[:, 0]]
    contrast = float(np.std(enrolled - extractor.mean))
    vectors = {"its features": shown.enrolled.mean(1), "recovered": estimates[:VICTIMS_SHOWN]}
    return face_rows(
        {"enrolled": enrolled} | {name: extractor.pictures(one, contrast) for name, one in vectors.items()}
    )


def roles(split: Split, *, ax: Any = None) -> Figure:
    ax, owners = ax or panels(1, 9, 2.6)[1][0], split.evaluation.owners
    role = np.zeros(len(owners))
    role[split.evaluation.enroll_rows], role[split.evaluation.probe_rows] = 1, 2
    people = [role[owners == person][:SAMPLES_SHOWN] for person in np.unique(owners)[:PEOPLE_SHOWN]]
    grid = np.array([np.pad(own, (0, max(map(len, people)) - len(own)), constant_values=np.nan) for own in people])
    ax.pcolormesh(grid.T, cmap=ListedColormap(list(ROLES.values())), vmin=0, vmax=2, edgecolors="white", linewidth=0.5)
    ax.legend(
        handles=[Patch(color=color, label=name) for name, color in ROLES.items()],
        loc="upper left",
        bbox_to_anchor=(1, 1),
    )
    ax.set(xlabel="person", ylabel="sample")
    return ax.figure
