"""What a notebook uses to check its parameters, load earlier results, and hand on its own."""

import hashlib
import io
import json
import os
import sys
from html import escape
from pathlib import Path
from time import perf_counter
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import HTML, Image, display
from pydantic import BaseModel
from threadpoolctl import threadpool_limits

from faceveil.core.arrays import Arrays, to_bytes
from faceveil.core.errors import unknown
from faceveil.display import tables
from faceveil.workbook.folder import (
    COMPARISON,
    DATA,
    EER,
    FEATURES,
    GAN,
    SECURITY,
    SWEEP,
    RunFolder,
    Stamp,
    workbook_root,
    write_privately,
)
from faceveil.workbook.params import DataParams, FeatureParams, GanParams, SecurityParams, SweepParams, validated

if TYPE_CHECKING:
    from matplotlib.figure import Figure

GROUPS: dict[str, type[BaseModel]] = {
    DATA: DataParams,
    FEATURES: FeatureParams,
    GAN: GanParams,
    SWEEP: SweepParams,
    SECURITY: SecurityParams,
}
NEEDS = {FEATURES: [DATA], GAN: [FEATURES], SWEEP: [GAN], EER: [SWEEP], SECURITY: [SWEEP], COMPARISON: [EER, SECURITY]}


def own_keys(stage: str) -> list[str]:
    return list(GROUPS[stage].model_fields) if stage in GROUPS else []


class Stage:
    """Nothing reaches the run folder's tables, figures or report before `finish`."""

    def __init__(self, name: str, run_dir: str | Path | None = None, **values: Any) -> None:
        for key in values.keys() - own_keys(name):
            raise unknown(f"parameter of {name}", key, own_keys(name))
        self.name, self.folder, self._started = name, RunFolder(run_dir), perf_counter()
        inputs = [self.folder.fresh(source) for source in NEEDS.get(name, NEEDS[SWEEP] if name != DATA else [])]
        parts = [self.folder.fresh(part) for stamp in inputs for part in stamp.facts.get("parts", [])]
        self.inputs = {stamp.name: stamp.id for stamp in (*inputs, *parts)}
        self.params = validated((inputs[-1].params if inputs else {}) | values)
        self.asked = self.params.model_dump(include=set(own_keys(name)))
        self.facts: dict[str, Any] = {}
        self._saved: dict[str, str] = {}
        self._files: dict[str, bytes] = {}
        self._report: dict[str, dict[str, Any]] = {}
        threadpool_limits(1)  # the last digits must not depend on the number of cores
        os.chdir(root := workbook_root())  # where a user's paths start, and where their own scheme lives
        if str(root) not in sys.path:
            sys.path.append(str(root))

    def _repr_html_(self) -> str:
        values = self.params.model_dump(include=set(own_keys(self.name)))
        shown = {key: "chosen from the data" if value is None else str(value) for key, value in values.items()}
        return tables.to_html(pd.DataFrame({"parameter": shown.keys(), "value": shown.values()})) if shown else ""

    def save(self, key: str, arrays: Arrays) -> None:
        """For later stages."""
        self.folder.create()
        content = to_bytes(arrays)
        self._saved[key] = f"{hashlib.sha256(content).hexdigest()[:24]}.npz"
        write_privately(self.folder.stages / self.name / self._saved[key], content)

    def publish(self, path: str, table: pd.DataFrame) -> None:
        """A CSV file for other programs."""
        self._files[path] = tables.to_csv(table)

    def finding(self, topic: str, text: str, *, headline: bool = False) -> None:
        """A conclusion, for the notebook and the report."""
        self._report[topic] = {"kind": "headline" if headline else "text", "topic": topic, "text": text}
        display(HTML(f'<p class="mathjax_ignore"><b>{escape(topic)}:</b> {escape(text)}</p>'))

    def table(
        self, name: str, table: pd.DataFrame, caption: str, *, headline: bool = False, folded: bool = False
    ) -> None:
        """For the notebook and the report, and as CSV and LaTeX for a paper. A `folded` one opens on a click."""
        self.publish(f"tables/{name}.csv", table)
        self._files[f"tables/{name}.tex"] = tables.to_latex(table, caption).encode()
        kind = "headline_table" if headline else "folded_table" if folded else "table"
        html = tables.to_html(table, "" if folded else caption)
        self._report[f"table {name}"] = {"kind": kind, "html": html, "text": caption}
        tables.show(table, caption)

    def figure(self, name: str, figure: "Figure", caption: str, *, in_report: bool = True) -> None:
        """Show it, and keep it as PNG and PDF."""
        for suffix, metadata in (("png", {}), ("pdf", {"CreationDate": None})):
            buffer = io.BytesIO()
            figure.savefig(buffer, format=suffix, dpi=130, metadata=metadata)
            figure.set_layout_engine("none")  # laid out once for both
            self._files[f"figures/{name}.{suffix}"] = buffer.getvalue()
        self._report.pop(f"figure {name}", None)
        if in_report:
            self._report[f"figure {name}"] = {"kind": "figure", "file": f"figures/{name}.png", "text": caption}
        display(Image(self._files[f"figures/{name}.png"], alt=caption, width=int(figure.get_figwidth() * 90)))
        display(HTML(f"<p><i>{escape(caption)}</i></p>"))

    def finish(self) -> None:
        params = self.params.model_dump()
        csvs = {
            name: hashlib.sha256(content).hexdigest() for name, content in self._files.items() if name.endswith(".csv")
        }
        content = json.dumps([params, self.inputs, self._saved, self.facts, csvs], sort_keys=True)
        stamp = Stamp(
            name=self.name,
            id=hashlib.sha256(content.encode()).hexdigest()[:24],
            asked=self.asked,
            params=params,
            inputs=self.inputs,
            saved=self._saved,
            facts=self.facts,
            files=sorted(self._files),
            report=list(self._report.values()),
            seconds=round(perf_counter() - self._started, 2),
        )
        self.folder.create()
        self.folder.commit(stamp, self._files)
