"""The report, which is one offline page of all the exhibits of a result."""

from typing import TYPE_CHECKING, Any

import numpy as np

from faceveil.core.version import versions
from faceveil.data import Samples, load_samples
from faceveil.data.sources import EMBEDDED
from faceveil.display.catalogue import SECTIONS, exhibits
from faceveil.display.exhibits import TEMPLATES

if TYPE_CHECKING:
    from faceveil.result import Result

type Sections = dict[str, list[Any]]  # the exhibits of each section


def report_page(result: Result) -> str:
    """Return the report as HTML."""
    return _page(result, _sections(result))


def report_files(result: Result) -> dict[str, bytes]:
    """Return report.html and the files of all tables and figures, by their paths in a run folder."""
    sections = _sections(result)
    files = {"report.html": _page(result, sections).encode()}
    for section in sections.values():
        for exhibit in section:
            files |= exhibit.files()
    return files


def _sections(result: Result) -> Sections:
    return {name: exhibits(result, *keys) for name, keys in SECTIONS.items()}


def _page(result: Result, sections: Sections) -> str:
    """Return the report's HTML, from the exhibits of each section."""
    (answer,) = sections["answer"]
    allowed = {exhibit.name: exhibit for section in sections.values() for exhibit in section if exhibit.in_report}
    picture = next(allowed[name] for name in answer.pictures if name in allowed)

    # The evidence for the answer comes first, after the schemes that the answer names.
    shown = {}
    for name in ("schemes", answer.evidence, *sections):
        shown[name] = [exhibit for exhibit in sections[name] if exhibit.in_report and exhibit not in (answer, picture)]
    return TEMPLATES.get_template("report.html.j2").render(
        answer=answer,
        picture=picture,
        sections=shown,
        versions=versions(),
        title=result.study.params.title,
        uses_orl=_uses_orl(result.study.samples),
    )


def _uses_orl(samples: Samples) -> bool:
    """Return whether any photo is one of ORL's, which may also be the background or a part of the user's data."""
    if samples.is_embedded_orl:
        return True
    return samples.are_photos and bool(np.isin(samples.used["digest"], load_samples(EMBEDDED).used["digest"]).any())
