"""Who may be given a record, from which samples, and when it may replace another."""

from collections.abc import Iterable
from contextlib import suppress

from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.store import throttle
from faceveil.store.errors import AlreadyEnrolled, BadSample, PoorSample
from faceveil.store.label import Label
from faceveil.store.log import VERIFICATION
from faceveil.store.mixture import refuse_two_people
from faceveil.store.names import caseless, checked_name
from faceveil.store.people import People, last_moment
from faceveil.store.pin import check_pin
from faceveil.store.revocations import REPLACED, Ending
from faceveil.store.samples import Sample, gather
from faceveil.store.sealed_file import SealedFile
from faceveil.store.sealing import BrokenSeal
from faceveil.store.system import System


def enroll(
    file: SealedFile, name: str, samples: Sample | Iterable[Sample], *, pin: str | None, replace: bool, allow_few: bool
) -> list[str]:
    """Write the record, and return a line for each sample that was left out."""
    name = checked_name(name)
    check_pin(file.system.pin, pin, is_new=True)
    if not replace:
        with file.reading() as (people, *_):
            _check_free(people, name)  # before the photos are embedded, and again when the record is written
    inputs, skipped = _usable(file.system, name, samples, allow_few)
    record = file.system.enroll(inputs, pin)
    with throttle.turn_of(name):
        is_written = False
        while not is_written:
            approved = _approve_replacing(file, name, inputs, pin) if replace else None
            is_written = _write_record(file, name, record, approved)
    return skipped


def _usable(system: System, name: str, samples: Sample | Iterable[Sample], allow_few: bool) -> tuple[Array, list[str]]:
    """Return the inputs to enroll from, and a line for each sample that was left out."""
    inputs, skipped, labels = gather(system, samples)
    if len(inputs) < (1 if allow_few else system.enroll_samples):
        kind = PoorSample if any(isinstance(reason, PoorSample) for reason in skipped) else BadSample
        raise kind(
            f"{name!r} has {len(inputs)} different samples, but the error rates assume "
            f"{system.enroll_samples}: add samples{', or pass --allow-few' if len(inputs) else ''}"
            + "".join(f" [{reason}]" for reason in skipped)
        )
    refuse_two_people(system, inputs, labels)
    return inputs, [str(reason) for reason in skipped]


def _approve_replacing(file: SealedFile, name: str, inputs: Array, pin: str | None) -> list[Label | None]:
    """Raise unless the present record accepts the samples. Return the labels of the rows that may be replaced."""
    records = []
    with file.writing() as (people, _):
        present = [row for row in people.rows_of(name) if not people.has_ended(row)]
        for row in present:
            with suppress(BrokenSeal):  # a damaged record accepts nobody, and so is no loss
                records.append(people.open_record(row.number, name)[1])
        if records:  # this tests a face and a PIN, so it must not give a guesser more tries than verifying does
            throttle.count_attempt(people.connection, name, people.seal.tag(name), file.free_attempts)
    if not all(file.system.accepts(record, inputs, pin) for record in records):
        with file.writing() as (_, log):
            log.add(VERIFICATION, name, "replacement refused")
        with_pin, or_pin = (" with this PIN", ", or after a forgotten PIN") if pin else ("", "")
        raise BadSample(
            f"the present record of {name!r} does not accept most of these samples{with_pin}: "
            f"to give the name to another face{or_pin}, revoke it first"
        )
    return [row.label for row in present]


def _write_record(file: SealedFile, name: str, record: Records, approved: list[Label | None] | None) -> bool:
    """Write it over the approved rows. Return False if another process has changed those meanwhile."""
    with file.writing() as (people, log):
        if approved is None:
            _check_free(people, name)
        old_rows = people.rows_of(name) if approved is not None or people.holds(name) else []
        present = [row.label for row in old_rows if not people.has_ended(row)]
        if approved is not None and present != approved:
            return False
        if not present:
            _check_case(people, name)
        # The record is later than all that came before it, even if the clock was set back.
        made = max(last_moment(old_rows), people.revocations.latest(name).until) + 1
        people.delete(old_rows)
        people.insert(Label(name, made), record)
        throttle.forget_failures(people.connection, people.seal.tag(name))
        log.add(REPLACED if present else "enrolled", name)
    if present:  # only now, so that a kill never leaves the person without a record
        people.revocations.add(name, Ending(made - 1, REPLACED))
    return True


def _check_free(people: People, name: str) -> None:
    if people.has(name):
        raise AlreadyEnrolled(f"{name!r} is enrolled already: pass --replace to renew the record")


def _check_case(people: People, name: str) -> None:
    folded = caseless(name)
    for other in people.enrolled():
        if other != name and caseless(other) == folded:
            raise AlreadyEnrolled(
                f"{other!r} is enrolled already, and {name!r} differs from it only in case, or invisibly: use "
                "that spelling for the same person, or a clearly different name for another"
            )
