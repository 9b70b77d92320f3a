"""All that was measured in a study, and the tables, figures and report that follow from it."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition
from faceveil.benchmark.security import Security
from faceveil.benchmark.study import Study
from faceveil.core.errors import FaceveilError
from faceveil.core.files import write_privately

# The methods import `display` when they are called, so that measuring alone never loads matplotlib.
if TYPE_CHECKING:
    from faceveil.display.exhibits import Table
    from faceveil.display.plots import Sheet

REPORT_MARK = b'<meta name="generator" content="faceveil">'  # by which an earlier report is recognised


@dataclass(frozen=True, repr=False)
class Result:
    """What `faceveil.evaluate` returns. Its tables have the columns of the CSV files that docs/outputs.md explains."""

    study: Study
    recognitions: list[Recognition] = field(default_factory=list)  # from `measure`
    securities: list[Security] = field(default_factory=list)  # from `attack`
    ablation: pd.DataFrame | None = None  # from `training.ablation`, which only notebook 03 runs

    @property
    def eer(self) -> pd.DataFrame:
        """The rows of eer.csv: one for each configuration, scenario and split."""
        return _joined({each.configuration: each.rates for each in self.recognitions})

    @property
    def security(self) -> pd.DataFrame:
        """The rows of security.csv: one for each configuration, threat, attack, target and metric."""
        return _joined({each.configuration: pd.DataFrame(each.findings) for each in self.securities})

    @property
    def identification(self) -> pd.DataFrame:
        return self.analysis("identification")

    @property
    def pairs(self) -> pd.DataFrame:
        return self.analysis("pairs")

    @property
    def groups(self) -> pd.DataFrame:
        return self.analysis("groups")

    def analysis(self, name: str) -> pd.DataFrame:
        """Return the rows of identification.csv, pairs.csv or groups.csv. There are none where it did not apply."""
        return _joined({each.configuration: each.analyses[name] for each in self.recognitions})

    @property
    def headlines(self) -> list[Recognition]:
        """The baselines, and every scheme at the one shape that stands for it."""
        return [each for each in self.recognitions if each.configuration.is_headline]

    @property
    def schemes(self) -> list[Recognition]:
        """The headlines without the baselines."""
        return [each for each in self.headlines if not each.configuration.is_baseline]

    def baseline(self, features: str) -> Recognition:
        """Return how well the unprotected features of this type recognise people."""
        return next(each for each in self.recognitions if each.configuration == Configuration(features, "unprotected"))

    def attacks_on(self, configuration: Configuration) -> Security:
        return next(each for each in self.securities if each.configuration == configuration)

    def table(self, name: str = "comparison") -> Table:
        """Return a table of the report by its name. It shows itself in notebooks, and has a `frame` and its `latex`."""
        from faceveil.display.catalogue import find_table

        return find_table(self, name)

    def figure(self, name: str | None = None) -> Sheet:
        """Return a figure of the report by its name, as a matplotlib figure. The default is the first comparison."""
        from faceveil.display.catalogue import find_figure

        return find_figure(self, name or f"comparison-{next(iter(self.study.features))}")

    def report(self, path: str | Path) -> Path:
        """Write the report as one offline page and return its path. It replaces an earlier report, but nothing else."""
        from faceveil.display.report import report_page

        path = Path(path).expanduser()
        if path.exists() and not (path.is_file() and REPORT_MARK in path.read_bytes()):
            raise FaceveilError(f"{path} exists, and is no report of faceveil's: choose another name")
        write_privately(path, report_page(self).encode())
        return path

    def files(self) -> dict[str, bytes]:
        """Return the CSV files, the tables, the figures and the report, by their paths in a run folder."""
        from faceveil.display.exhibits.files import recognition_files, security_files
        from faceveil.display.report import report_files

        return recognition_files(self) | security_files(self) | report_files(self)

    def __repr__(self) -> str:
        return repr(self.table())

    def _repr_html_(self) -> str:
        return self.table()._repr_html_()


def _joined(tables: dict[Configuration, pd.DataFrame]) -> pd.DataFrame:
    """Stack the rows of each configuration, behind the columns that name it."""
    named = [table.assign(**configuration.columns) for configuration, table in tables.items() if len(table)]
    if not named:
        return pd.DataFrame()
    joined = pd.concat([table.astype({"o": "Int64", "p": "Int64"}) for table in named], ignore_index=True)
    leading = [name for name in ("features", "scheme", "scenario", "o", "p") if name in joined]
    return joined[[*leading, *joined.columns.drop(leading)]]
