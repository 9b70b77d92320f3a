"""The report: one offline page of rendered exhibits."""

import io
from base64 import b64encode
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from jinja2 import Template
from PIL import Image

from faceveil.core.version import versions
from faceveil.display.catalogue import exhibits

if TYPE_CHECKING:
    from faceveil.result import Result

PIXELS_FOR_EACH_POINT = 150 / 96  # of the figures, against the page's
KINDS = ("text", "cards", "figure", "table")  # in the order in which a section shows them
MANY_PANELS = 8  # a figure with more opens on a click


class Section(NamedTuple):
    title: str
    terms: str  # what a newcomer needs in order to read it


SECTIONS = {
    "claims": Section(
        "The paper's security claims",
        "The paper argues for each claim, and runs no attack. Here each has an experiment, and a control that shows "
        "what the experiment gives where there is nothing to find. The key is a shuffled copy of one of the person's "
        "samples, which trains their network and is then thrown away. Held means only that we did not break it.",
    ),
    "comparison": Section(
        "The schemes side by side",
        "All schemes get the same features, splits and rule for choosing their sizes.",
    ),
    "schemes": Section("The schemes", ""),
    "recognition": Section(
        "Recognition",
        "A probe is a sample that asks to be let in: genuine if it is the record's owner's, and otherwise an impostor. "
        "A split is one random choice of who enrolls from which samples. Splits reuse the same people, so intervals "
        "resample people instead.",
    ),
    "attacks": Section(
        "Attacks",
        "An attacker knows the algorithm and other people's faces, and never sees a sample of a victim. A linker is an "
        "attack that says whether two records are one person's. Untested means that no attack could be run, "
        "not that it is secure.",
    ),
    "protocols": Section("Searching, pairs and groups", ""),
    "training": Section(
        "Training",
        "The paper's scheme trains a small generative adversarial network (GAN) for each person. The paper gives its "
        "sizes in a table that our copy of it lacks, so ours are assumptions.",
    ),
    "data": Section("Data and method", ""),
}


def report_page(result: Result) -> str:
    return report_files(result)["report.html"].decode()


def report_files(result: Result) -> dict[str, bytes]:
    """Return report.html and the files of all its tables and figures, by their paths in a run folder."""
    rendered = [exhibit.render() for exhibit in exhibits(result)]
    files = {name: content for _, own in rendered for name, content in own.items()}
    return files | {"report.html": _page([item for item, _ in rendered if item], files.__getitem__).encode()}


def _page(items: Iterable[Mapping[str, Any]], read: Callable[[str], bytes]) -> str:
    by_name = {(item["kind"], item["name"]): dict(item) for item in items}
    for (kind, name), item in by_name.items():
        if kind == "figure":
            item["panels"] = _panels(read(f"figures/{name}.png"), *item["grid"])
            item["folded"] = len(item["panels"]) > MANY_PANELS
    answer = next((item for item in by_name.values() if item["section"] == "answer"), None)
    candidates = [("figure", name) for name in answer["pictures"]] if answer else []
    picture = next((by_name.pop(key) for key in candidates if key in by_name), None)

    order = list(SECTIONS)
    if answer:  # its evidence comes first, after the schemes that it names
        order = ["schemes", answer["name"], *(name for name in order if name not in ("schemes", answer["name"]))]
    sections = {}
    for name in order:
        if own := [item for item in by_name.values() if item["section"] == name]:
            sections[name] = SECTIONS[name], sorted(own, key=lambda item: KINDS.index(item["kind"]))
    template = Template(Path(__file__).with_name("report.html.j2").read_text("utf-8"), autoescape=True)
    return template.render(answer=answer, picture=picture, sections=sections, versions=versions())


def _panels(png: bytes, rows: int, columns: int, count: int) -> list[dict[str, Any]]:
    """A sheet cut into its panels, which the page lays out to suit the screen."""
    sheet, panels = Image.open(io.BytesIO(png)), []
    width, height = sheet.width / columns, sheet.height / rows
    for number in range(count):
        row, column = divmod(number, columns)
        content = io.BytesIO(png)
        if count > 1:
            box = (column * width, row * height, (column + 1) * width, (row + 1) * height)
            sheet.crop(box).convert("RGB").save(content := io.BytesIO(), "png", compress_level=4)
        source = f"data:image/png;base64,{b64encode(content.getvalue()).decode()}"
        panels.append({"source": source, "width": round(width / PIXELS_FOR_EACH_POINT)})
    return panels
