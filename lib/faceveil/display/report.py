"""The report, which is one offline page of all the exhibits of a result."""

from typing import TYPE_CHECKING, Any

from faceveil.core.version import versions
from faceveil.display.catalogue import SECTIONS, exhibits
from faceveil.display.exhibits import TEMPLATES
from faceveil.display.exhibits.methods import uses_orl
from faceveil.display.words import noun

if TYPE_CHECKING:
    from faceveil.result import Result

type Sections = dict[str, list[Any]]  # the exhibits of each section


def report_page(result: Result) -> str:
    """Return the report as HTML."""
    return _page(result, _sections(result))


def report_files(result: Result, *, with_faces: bool) -> dict[str, bytes]:
    """Return report.html and the files of its exhibits, by their paths in a run folder.

    `with_faces` adds the figures that the report leaves out because they show the user's people.
    """
    sections = _sections(result)
    files = {"report.html": _page(result, sections).encode()}
    for section in sections.values():
        for exhibit in section:
            if with_faces or exhibit.in_report:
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
        noun=noun(result.study),
        uses_orl=uses_orl(result.study.samples) or any(name.startswith("pictures-") for name in allowed),
    )
