"""`faceveil run` and `faceveil lab`."""

import argparse
import signal
from pathlib import Path
from typing import Any

from faceveil.cli.parsing import command, count


def add_commands(commands: Any) -> None:
    run = command(commands, _run, "execute the notebooks that are out of date, and write the report")
    run.add_argument("params", nargs="?", type=Path, metavar="PARAMS.yml", help="what differs from the defaults")
    run.add_argument(
        "-p", dest="overrides", nargs=2, action="append", default=[], metavar=("KEY", "VALUE"), help="set one parameter"
    )
    run.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: in outputs/, named for the study)"
    )
    run.add_argument("--jobs", type=count, metavar="N", help="cores to use (default: all)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster that shares the run folder")

    lab = command(commands, _lab, "open the notebooks in JupyterLab, to which further --option=value are passed")
    lab.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="missing notebooks are laid here"
    )

    lab.set_defaults(passes_options_on=True)


def _run(options: argparse.Namespace) -> None:
    from faceveil.workbook.params import EMBEDDED, parse_yaml, read_params, validated

    values = read_params(options.params) if options.params else {}
    for key, text in options.overrides:
        # A path or a pattern is taken as typed: YAML would read [a] as a list, and drop what follows a #.
        values[key] = text if key in ("data", "background", "subject_pattern") else parse_yaml(text, f"-p {key}")
    params = validated(values)

    import pandas as pd
    from joblib import cpu_count

    from faceveil.display.tables import to_text
    from faceveil.workbook.folder import RunFolder
    from faceveil.workbook.runner import Runner

    study = options.params.stem if options.params else "paper"
    if params.data != EMBEDDED:
        data = Path(params.data).resolve().name.partition(".")[0]
        study = data if study == "paper" else f"{study}-{data}"
    folder = RunFolder(options.out.absolute() if options.out else Path("outputs", study))
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    executed = Runner(params, folder, jobs=options.jobs or cpu_count(), scheduler=options.scheduler).run()

    print(to_text(pd.read_csv(folder.path / "tables" / "main.csv")), end="\n\n")
    for stamp in folder.stamps():
        for item in stamp.report:
            if item["kind"] == "headline":
                print(f"{item['topic']}: {item['text']}", end="\n\n")
    print(f"Executed {executed} notebooks." if executed else "Everything was up to date.")
    print(f"Report: {folder.path / 'report.html'}")


def _lab(options: argparse.Namespace) -> None:
    from faceveil.workbook.lab import launch

    launch(options.folder, options.passed_on)
