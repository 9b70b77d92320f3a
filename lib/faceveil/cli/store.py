"""The commands of the store."""

import argparse
from pathlib import Path
from typing import Any

from faceveil.cli.parsing import ACCEPTED, REJECTED, command, count


def add_commands(commands: Any) -> None:
    init = command(commands, _init, "create a store, calibrated on the people of a run", "store")
    init.add_argument("--from", dest="run", type=Path, required=True, metavar="RUN_DIR")
    init.add_argument("--features", metavar="NAME", help="which of the run's feature types (default: dlib or given)")
    init.add_argument("--scheme", choices=("lock", "gan_rp"), default="lock")
    init.add_argument("--fmr", type=float, default=0.001, help="the highest false match rate (default: %(default)s)")
    init.add_argument(
        "--attempts", type=count, default=5, metavar="N", help="failures before waiting (default: %(default)s)"
    )
    init.add_argument("--allow-weak", action="store_true", help="allow PCA or binary features, or too few people")

    enroll = command(commands, _enroll, "enroll a person from photos, or from .npy files of vectors", "store", "name")
    enroll.add_argument("samples", nargs="+", type=Path, metavar="SAMPLE")
    enroll.add_argument("--replace", action="store_true", help="renew the record of a name that is enrolled")
    enroll.add_argument("--allow-few", action="store_true", help="allow fewer samples than calibration assumed")

    command(
        commands,
        _verify,
        "verify one photo or vector: exit status 0 accepted, 1 rejected, 2 error",
        "store",
        "name",
        "sample",
    )
    command(commands, _revoke, "remove a person, leaving no trace in the store", "store", "name")
    command(commands, _list, "print the enrolled names", "store")


def _init(options: argparse.Namespace) -> None:
    from faceveil.benchmark.calibration import calibrate_run
    from faceveil.store import Store, refuse_existing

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
