"""The rules of enrolling: which samples and names are accepted, and when a new record may replace an old one."""

from contextlib import suppress

from faceveil.core.arrays import Array
from faceveil.schemes import Records
from faceveil.store import throttle
from faceveil.store.errors import AlreadyEnrolled, BadSample, PoorSample
from faceveil.store.log import VERIFICATION
from faceveil.store.names import caseless
from faceveil.store.people import People, last_moment
from faceveil.store.revocations import REPLACED
from faceveil.store.row_format import Label
from faceveil.store.samples import Gathered
from faceveil.store.sealed_file import SealedFile
from faceveil.store.sealing import BrokenSeal
from faceveil.store.system import System


def refuse_taken_name(people: People, name: str) -> None:
    if people.is_enrolled(name):
        raise AlreadyEnrolled(f"{name!r} is enrolled already: pass --replace to renew the record")


def refuse_too_few(system: System, name: str, gathered: Gathered, allow_few: bool) -> None:
    """Raise an error if there are fewer samples than the error rates assume. With `allow_few`, one is enough."""
    count = len(gathered.inputs)
    if count >= (1 if allow_few else system.enroll_samples):
        return
    error_class = PoorSample if any(isinstance(reason, PoorSample) for reason in gathered.skipped) else BadSample
    cure = "add samples, or pass --allow-few" if count else "add samples"
    reasons = "".join(f" [{reason}]" for reason in gathered.skipped)
    raise error_class(
        f"{name!r} has {count} different samples, but the error rates assume {system.enroll_samples}: {cure}{reasons}"
    )


def approve_replacing(file: SealedFile, name: str, inputs: Array, pin: str | None) -> list[Label | None]:
    """Raise an error unless the present record accepts the inputs. Return the labels of the rows to be replaced."""
    records = []
    with file.writing() as (people, _):
        present_rows = [row for row in people.rows_of(name) if not people.has_ended(row)]
        for row in present_rows:
            with suppress(BrokenSeal):  # A damaged record accepts nobody, so replacing it loses nothing.
                records.append(people.read_record(row, name)[1])
        if records:  # This tests a face and a PIN, so it must not give a guesser more tries than verifying does.
            throttle.count_attempt(people, name, file.free_attempts)
    if all(file.system.accepts(record, inputs, pin) for record in records):
        return [row.label for row in present_rows]

    with file.writing() as (_, log):
        log.add(VERIFICATION, name, "replacement refused")
    refusal = f"the present record of {name!r} does not accept most of these samples"
    if pin:
        raise BadSample(
            f"{refusal} with this PIN: to give the name to another face, or after a forgotten PIN, revoke it first"
        )
    raise BadSample(f"{refusal}: to give the name to another face, revoke it first")


def write_record(file: SealedFile, name: str, record: Records, approved: list[Label | None] | None) -> bool:
    """Write the record in place of the rows that `approve_replacing` approved, or under a free name if that is None.

    Return False, and write nothing, if another process has changed those rows since they were approved.
    """
    is_replacing = approved is not None
    with file.writing() as (people, log):
        if not is_replacing:
            refuse_taken_name(people, name)
        old_rows = people.rows_of(name) if is_replacing or people.rows(name) else []
        present_labels = [row.label for row in old_rows if not people.has_ended(row)]
        if is_replacing and present_labels != approved:
            return False
        if not present_labels:
            _refuse_lookalike_name(people, name)
        # The record is dated after all that came before it, even if the clock was set back.
        just_before = max(last_moment(old_rows), people.revocations.latest(name).until)
        people.delete(old_rows)
        people.insert(Label(name, just_before + 1), record)
        throttle.forget_failures(people, name)
        log.add(REPLACED if present_labels else "enrolled", name)
    # The old record ends only after the commit, so that a kill never leaves the person without a record.
    if present_labels:
        people.revocations.add(name, just_before, REPLACED)
    return True


def _refuse_lookalike_name(people: People, name: str) -> None:
    caseless_name = caseless(name)
    for other in people.enrolled():
        if other != name and caseless(other) == caseless_name:
            raise AlreadyEnrolled(
                f"{other!r} is enrolled already, and {name!r} differs from it only in case, or invisibly: use "
                "that spelling for the same person, or a clearly different name for another"
            )
