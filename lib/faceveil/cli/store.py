"""The store's commands. Each imports the store only when it runs, so that --help and other commands start quickly."""

import argparse
import sys
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from faceveil.cli.parsing import ACCEPTED, REJECTED, command, count
from faceveil.cli.store_output import describe_restore, listed, print_csv
from faceveil.core.errors import FaceveilError

if TYPE_CHECKING:
    from faceveil.store import Store


def add_commands(commands: Any) -> None:
    """Declare the store's commands and their arguments, on what `add_subparsers` returned."""
    init = command(commands, _init, "create a store, from a preset or calibrated on your own people", "store")
    init.add_argument("--from", dest="data", metavar="DATA", help="photos, embeddings or a run folder to calibrate on")
    init.add_argument("--features", metavar="NAME", help="sface (the default for photos), dlib, or an .onnx file")
    init.add_argument("--scheme", choices=("lock", "unprotected", "gan_rp"), default="lock")
    init.add_argument("--pin", action="store_true", help="make locks that need a PIN with the face")
    init.add_argument("--fmr", type=_share, default=0.001, help="the highest false match rate (default: %(default)s)")
    init.add_argument(
        "--attempts", type=count, default=5, metavar="N", help="failures before waiting (default: %(default)s)"
    )
    init.add_argument(
        "--log-days", type=count, default=90, metavar="N", help="days to keep verifications (default: %(default)s)"
    )
    init.add_argument("--allow-weak", action="store_true", help="allow PCA or binary features, or too few people")

    enroll = command(commands, _enroll, "enroll a person, or everyone in a folder", "store")
    enroll.add_argument("name", nargs="?", metavar="NAME")
    enroll.add_argument("samples", nargs="*", type=Path, metavar="SAMPLE", help="a photo, a .npy file or a folder")
    enroll.add_argument("--people", type=Path, metavar="FOLDER", help="one subfolder for each person")
    enroll.add_argument("--replace", action="store_true", help="renew a record, from samples that it accepts")
    enroll.add_argument("--allow-few", action="store_true", help="allow fewer samples than the error rates assume")

    summary = "verify one photo or vector: exit status 0 accepted, 1 rejected, 2 error"
    command(commands, _verify, summary, "store", "name", "sample", gives_verdict=True)

    revoke = command(commands, _revoke, "erase a person's record, and end those in backups", "store")
    whom = revoke.add_mutually_exclusive_group(required=True)
    whom.add_argument("name", nargs="?", metavar="NAME")
    whom.add_argument("--damaged", action="store_true", help="remove the rows that list reports as damaged")

    listing = command(commands, _list, "print the enrolled names", "store")
    listing.add_argument("--dates", action="store_true", help="as CSV, with when each record was made and last used")

    command(commands, _unlock, "end a name's wait after failed verifications", "store", "name")
    command(commands, _rotate_key, "encrypt the store under a new key", "store")
    command(commands, _backup, "copy the store to a new file, even while it is in use", "store", "file")
    command(commands, _restore, "give the store the people of a backup, less those revoked since", "store", "file")

    log = command(commands, _log, "print what happened in the store, as CSV", "store")
    what = log.add_mutually_exclusive_group()
    what.add_argument("name", nargs="?", metavar="NAME", help="only this person's events")
    what.add_argument("--keep-days", type=count, metavar="N", help="forget verifications after this time from now on")


def _share(text: str) -> float:
    """Parse an argument that must be a number between 0 and 1."""
    with suppress(ValueError):
        if 0 < float(text) < 1:
            return float(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a share between 0 and 1, such as 0.001")


def _init(options: argparse.Namespace) -> None:
    from faceveil.cli.init import from_people, from_preset
    from faceveil.store import Store
    from faceveil.store.database import refuse_existing
    from faceveil.store.pin import PinHash

    refuse_existing(options.store)
    if options.data:
        promise = from_people(
            options.data, options.features, options.scheme, options.fmr, allow_weak=options.allow_weak
        )
    else:
        promise = from_preset(options.features, options.scheme, options.fmr)
    system = replace(promise.system, pin=PinHash() if options.pin else None)
    with Store.create(options.store, system, free_attempts=options.attempts, log_days=options.log_days) as store:
        print(replace(promise, system=system))
        print(f"Created {options.store}. Its key is {store.key_file}: back that up, apart from the store.")


def _enroll(options: argparse.Namespace) -> None:
    from faceveil.cli.store_pins import read_pin

    if options.people and options.name is None:
        with _open(options) as store:
            _enroll_everyone(store, options)
    elif options.samples and not options.people:
        with _open(options) as store:
            _enroll_person(store, options.name, options.samples, read_pin(store, options.name, is_new=True), options)
    else:
        raise FaceveilError("enroll takes either a NAME and its samples, or --people FOLDER")


def _enroll_everyone(store: Store, options: argparse.Namespace) -> None:
    """Enroll one person from each subfolder of --people. Go on past those who fail, and raise an error at the end."""
    from faceveil.cli.store_pins import is_terminal, piped_pins, read_pin
    from faceveil.data.files import CLUTTER
    from faceveil.store import AlreadyEnrolled, BadName, BadPin, BadSample, Throttled
    from faceveil.store.names import plain_name

    folders = []
    for path in sorted(options.people.iterdir()):
        if path.name.startswith(".") or path.name in CLUTTER:
            continue
        if path.is_file():
            _warn(f"skipped: {path} is in no person's folder")
        else:
            folders.append(path)
    if not folders:
        raise FaceveilError(f"{options.people} has no subfolders: give each person one, named as they are")

    pins = piped_pins() if store.system.pin and not is_terminal() else None
    failures = 0
    for folder in folders:
        name = folder.name
        try:
            if pins is None:
                pin = read_pin(store, name, is_new=True)
            elif (pin := pins.get(plain_name(name))) is None:
                raise BadPin("standard input has no line NAME<TAB>PIN for this name")
            _enroll_person(store, name, [folder], pin, options)
        except (AlreadyEnrolled, BadName, BadPin, BadSample, Throttled, FileNotFoundError) as error:
            whose = "" if repr(name) in str(error) else f"{name!r}: "
            _warn(f"not enrolled: {whose}{error}")
            failures += 1
    if failures:
        raise FaceveilError(f"{failures} of {len(folders)} people were not enrolled: see the lines above")


def _enroll_person(store: Store, name: str, samples: list[Path], pin: str | None, options: argparse.Namespace) -> None:
    for line in store.enroll(name, samples, pin=pin, replace=options.replace, allow_few=options.allow_few):
        _warn(f"skipped: {line}")
    print(f"enrolled {name}", flush=True)


def _verify(options: argparse.Namespace) -> int:
    from faceveil.cli.store_pins import read_pin

    with _open(options) as store:
        accepted = store.verify(options.name, options.sample, pin=read_pin(store, options.name))
    print("accepted" if accepted else "rejected")
    return ACCEPTED if accepted else REJECTED


def _revoke(options: argparse.Namespace) -> None:
    with _open(options) as store:
        if options.damaged:
            names_before = {*store.names(), *store.outdated()}
            print(f"damaged rows revoked: {store.revoke_damaged()}")
            names_after = {*store.names(), *store.outdated()}
            for name in sorted(names_before - names_after):
                print(f"revoked {name}")
        else:
            store.revoke(options.name)
            print(f"revoked {options.name}")
            _warn("Earlier backups still hold this person. The record in them stays revoked; to erase it, delete them.")


def _list(options: argparse.Namespace) -> None:
    with _open(options) as store:
        if options.dates:
            print_csv(("name", "made", "last_used"), store.dates())
        else:
            for name in store.names():
                print(name)
        if outdated := store.outdated():
            _warn(f"not enrolled, as revoked or replaced since this copy was made: {listed(outdated)}")
        if damaged := store.damaged():
            _warn(f"damaged rows: {damaged}. Revoke or replace them by name, or run faceveil revoke STORE --damaged")


def _unlock(options: argparse.Namespace) -> None:
    with _open(options) as store:
        store.unlock(options.name)
    print(f"unlocked {options.name}")


def _rotate_key(options: argparse.Namespace) -> None:
    with _open(options) as store:
        if erased := store.rotate_key():
            print(f"Erased, as revoked or replaced since this copy was made: {listed(erased)}")
    print(f"{options.store} has a new key, the last line of {store.key_file}: back that file up again.")


def _backup(options: argparse.Namespace) -> None:
    with _open(options) as store:
        store.backup(options.file)
    print(f"Backed up {options.store} to {options.file}. It opens only with {store.key_file}: keep the two apart.")
    print("With the key, back up the list of revocations beside it, whose name ends in .revoked, if there is one.")


def _restore(options: argparse.Namespace) -> None:
    from faceveil.store import Store

    print(describe_restore(Store.restore(options.store, options.file), options.store))


def _log(options: argparse.Namespace) -> None:
    from faceveil.store import BrokenLog
    from faceveil.store.log import Event

    with _open(options) as store:
        if options.keep_days:
            store.keep_verifications(options.keep_days)
            print(f"Verifications are now forgotten after {options.keep_days} days.")
            return
        try:
            events = store.events(options.name)
        except BrokenLog as error:
            print_csv(Event._fields, error.events)
            raise
    if options.name and not events:
        raise FaceveilError(
            f"the log of {options.store} has no event for {options.name!r}: check the spelling, or leave out the name "
            "to see all events"
        )
    print_csv(Event._fields, events)


def _open(options: argparse.Namespace) -> Store:
    from faceveil.store import Store

    return Store(options.store)


def _warn(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
