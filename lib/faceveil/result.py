"""What `faceveil.evaluate` returns."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from faceveil.benchmark.measurements import Measurements
from faceveil.core.arrays import Array
from faceveil.core.errors import FaceveilError, unknown
from faceveil.features.fit import FeatureSettings
from faceveil.workbook.ledger import write_privately
from faceveil.workbook.summaries import versions

if TYPE_CHECKING:
    from faceveil.display.exhibits import Exhibit, Table
    from faceveil.display.plots import Sheet

GENERATOR = b'<meta name="generator" content="faceveil">'  # by which an earlier report is known


@dataclass(frozen=True, repr=False)
class Result:
    """Its tables have the columns of the CSV files of the same names, which docs/outputs.md explains."""

    measurements: Measurements
    _features: FeatureSettings
    _face_counts: Array | None
    _shows_faces: bool

    @property
    def eer(self) -> pd.DataFrame:
        return self.measurements.eer

    @property
    def security(self) -> pd.DataFrame:
        return self.measurements.security

    @property
    def identification(self) -> pd.DataFrame:
        return self.measurements.protocol("identification")

    @property
    def pairs(self) -> pd.DataFrame:
        return self.measurements.protocol("pairs")

    @property
    def groups(self) -> pd.DataFrame:
        return self.measurements.protocol("groups")

    def table(self, name: str = "comparison") -> Table:
        """One of the report's. It shows itself in a notebook, and has a `frame` and its `latex`."""
        from faceveil.display.exhibits import Table

        tables = {exhibit.name: exhibit for exhibit in self._exhibits if isinstance(exhibit, Table)}
        if name not in tables:
            raise unknown("table", name, tables)
        return tables[name]

    def figure(self, name: str | None = None) -> Sheet:
        """One of the report's, as a matplotlib figure. The default is the comparison on the first feature type."""
        from faceveil.display.exhibits import Figure

        figures = {exhibit.name: exhibit.sheet for exhibit in self._exhibits if isinstance(exhibit, Figure)}
        name = name or f"comparison-{next(iter(self.measurements.study.features))}"
        if name not in figures:
            raise unknown("figure", name, figures)
        return figures[name]

    def report(self, path: str | Path) -> Path:
        """Write the report as one offline page. It replaces an earlier report, and no other file."""
        from faceveil.display.report import report_page

        path = Path(path).expanduser()
        if path.exists() and not (path.is_file() and GENERATOR in path.read_bytes()):
            raise FaceveilError(f"{path} exists, and is no report of faceveil's: choose another name")
        rendered = [exhibit.render() for exhibit in self._exhibits]
        files = {name: content for _, own in rendered for name, content in own.items()}
        write_privately(
            path, report_page([item for item, _ in rendered if item], files.__getitem__, versions()).encode()
        )
        return path

    def __repr__(self) -> str:
        from faceveil.display.exhibits.comparison import comparison_table

        return repr(comparison_table(self.measurements))

    def _repr_html_(self) -> str:
        from faceveil.display.exhibits.comparison import comparison_table

        return comparison_table(self.measurements)._repr_html_()

    @cached_property
    def _exhibits(self) -> list[Exhibit]:
        from faceveil.display.catalogue import all_exhibits
        from faceveil.display.exhibits import attacks, data

        study = self.measurements.study
        return [
            *attacks.recovered_faces(self.measurements, self._shows_faces),
            *all_exhibits(self.measurements),
            data.protocol_text(study.protocol),
            data.samples_text(study, self._face_counts),
            data.features_text(study, self._features),
        ]
