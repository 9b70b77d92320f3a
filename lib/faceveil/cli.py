"""The `faceveil` command. Each subcommand imports only what it needs."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

from faceveil.errors import FaceveilError

ACCEPTED, REJECTED, ERROR, INTERRUPTED = 0, 1, 2, 130


def main(arguments: Sequence[str] | None = None) -> int:
    parser = _parser()
    options, unknown = parser.parse_known_args(arguments)
    if unknown and options.command is not _lab:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    options.passed_on = unknown
    try:
        return int(options.command(options) or 0)
    except (FaceveilError, OSError) as error:
        print(f"faceveil: {error}", file=sys.stderr)
        return ERROR
    except KeyboardInterrupt:
        print("faceveil: interrupted; the same command resumes a run", file=sys.stderr)
        return INTERRUPTED
    except Exception:  # status 1 would read as a rejected face
        sys.excepthook(*sys.exc_info())
        return ERROR


def _run(options: argparse.Namespace) -> None:
    from faceveil.params import EMBEDDED, parse_yaml, read_params, validated

    values = read_params(options.params) if options.params else {}
    for key, text in options.overrides:
        # A path or a pattern is taken as typed: YAML would read [a] as a list, and drop what follows a #.
        values[key] = text if key in ("data", "background", "subject_pattern") else parse_yaml(text, f"-p {key}")
    params = validated(values)

    import pandas as pd
    from joblib import cpu_count

    from faceveil.tables import to_text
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


def _init(options: argparse.Namespace) -> None:
    from faceveil.store import Store, refuse_existing
    from faceveil.store.calibration import calibrate_run

    refuse_existing(options.store)
    settings = {name: getattr(options, name) for name in ("features", "scheme", "fmr", "allow_weak")}
    calibration = calibrate_run(options.run.absolute(), **settings)
    with Store.create(options.store, calibration.system, free_attempts=options.attempts) as store:
        print(calibration)
        print(f"Created {options.store}. Its key is {store.key_file}: back that up, apart from the store.")


def _enroll(options: argparse.Namespace) -> None:
    with _open(options) as store:
        store.enroll(options.name, options.samples, replace=options.replace, allow_few=options.allow_few)
    print(f"enrolled {options.name}")


def _verify(options: argparse.Namespace) -> int:
    with _open(options) as store:
        accepted = store.verify(options.name, options.sample)
    print("accepted" if accepted else "rejected")
    return ACCEPTED if accepted else REJECTED


def _revoke(options: argparse.Namespace) -> None:
    with _open(options) as store:
        store.revoke(options.name)
    print(f"revoked {options.name}")


def _list(options: argparse.Namespace) -> None:
    with _open(options) as store:
        for name in store.names():
            print(name)


def _open(options: argparse.Namespace) -> Any:
    from faceveil.store import Store

    return Store(options.store)


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(ERROR, f"{self.prog}: {message} (see {self.prog} --help){os.linesep}")


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 1 or more")
    return int(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="faceveil", description="Reproduce, attack and compare cancelable face templates.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")

    def command(function: Any, summary: str, *positionals: str) -> argparse.ArgumentParser:
        sub = commands.add_parser(function.__name__.lstrip("_"), help=summary, description=summary)
        sub.set_defaults(command=function)
        for name in positionals:
            sub.add_argument(name, metavar=name.upper(), type=Path if name in ("store", "sample") else str)
        return sub

    run = command(_run, "execute the notebooks that are out of date, and write the report")
    run.add_argument("params", nargs="?", type=Path, metavar="PARAMS.yml", help="what differs from the defaults")
    run.add_argument(
        "-p", dest="overrides", nargs=2, action="append", default=[], metavar=("KEY", "VALUE"), help="set one parameter"
    )
    run.add_argument(
        "--out", type=Path, metavar="DIR", help="the run folder (default: in outputs/, named for the study)"
    )
    run.add_argument("--jobs", type=_count, metavar="N", help="cores to use (default: all)")
    run.add_argument("--scheduler", metavar="ADDRESS", help="a Dask cluster that shares the run folder")

    lab = command(_lab, "open the notebooks in JupyterLab, to which further --option=value are passed")
    lab.add_argument(
        "folder", nargs="?", type=Path, default=Path(), metavar="DIR", help="missing notebooks are laid here"
    )

    init = command(_init, "create a store, calibrated on the people of a run", "store")
    init.add_argument("--from", dest="run", type=Path, required=True, metavar="RUN_DIR")
    init.add_argument("--features", metavar="NAME", help="which of the run's feature types (default: dlib or given)")
    init.add_argument("--scheme", choices=("lock", "gan_rp"), default="lock")
    init.add_argument("--fmr", type=float, default=0.001, help="the highest false match rate (default: %(default)s)")
    init.add_argument(
        "--attempts", type=_count, default=5, metavar="N", help="failures before waiting (default: %(default)s)"
    )
    init.add_argument("--allow-weak", action="store_true", help="allow PCA or binary features, or too few people")

    enroll = command(_enroll, "enroll a person from photos, or from .npy files of vectors", "store", "name")
    enroll.add_argument("samples", nargs="+", type=Path, metavar="SAMPLE")
    enroll.add_argument("--replace", action="store_true", help="renew the record of a name that is enrolled")
    enroll.add_argument("--allow-few", action="store_true", help="allow fewer samples than calibration assumed")

    command(
        _verify, "verify one photo or vector: exit status 0 accepted, 1 rejected, 2 error", "store", "name", "sample"
    )
    command(_revoke, "remove a person, leaving no trace in the store", "store", "name")
    command(_list, "print the enrolled names", "store")
    return parser
