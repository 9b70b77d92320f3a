"""Keep each configuration's recognition and security as a stage of its own, so that a change redoes only its part."""

import inspect
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from faceveil.benchmark.configuration import Configuration
from faceveil.benchmark.recognition import Recognition, measure
from faceveil.benchmark.security import Security, attack
from faceveil.benchmark.study import Study
from faceveil.core.files import digest
from faceveil.core.params import Params
from faceveil.display.exhibits.files import score_files
from faceveil.workbook import saving
from faceveil.workbook.folder import RunFolder
from faceveil.workbook.notebooks import FEATURES, SECURITY, SWEEP, library_hash


def part_name(stage: str, configuration: Configuration) -> str:
    return f"{stage}-{configuration.name}"


def asked_of_part(stage: str, configuration: Configuration, params: Params) -> dict[str, Any]:
    """Return all that a part depends on besides its inputs. It stays the same when others join or leave the plan."""
    code = library_hash()
    if configuration.is_users:
        files = [inspect.getfile(kind) for kind in type(configuration.scheme).__mro__[:-1]]
        code += digest(b"".join(Path(file).read_bytes() for file in files))
    keys = {"fmr", "max_comparisons"} if stage == SWEEP else {"attack_fmrs", "attack_repeats", "max_victims", "device"}
    scheme = re.sub(r" at 0x\w+", "", repr(configuration))  # an address differs from one process to the next
    return params.model_dump(include=keys) | {"scheme": scheme, "code": code}


def keep_recognition(folder: RunFolder, study: Study, recognition: Recognition, seconds: float = 0) -> None:
    """Save what `measure` gave, with the score files of its first split."""
    configuration = recognition.configuration
    folder.save(
        part_name(SWEEP, configuration),
        asked_of_part(SWEEP, configuration, study.params),
        {FEATURES: folder.require(FEATURES).id},
        saving.pack_recognition(recognition),
        score_files(study.samples, recognition),
        seconds=seconds,
    )


def recognitions(folder: RunFolder, study: Study, configurations: Sequence[Configuration]) -> list[Recognition]:
    """Return what notebook 04 has measured. Whatever it has left out is measured now, and kept."""
    for recognition in measure(study, _missing(folder, SWEEP, configurations, study.params)):
        keep_recognition(folder, study, recognition)
    return [saving.unpack_recognition(each, folder.load(part_name(SWEEP, each))) for each in configurations]


def securities(folder: RunFolder, study: Study, measured: Sequence[Recognition], *, redo_users: bool) -> list[Security]:
    """Return what the attacks achieve on each scheme, attacking only those for which that is not known yet.

    With `redo_users`, the user's own schemes are attacked in any case, since their attacks may have been edited.
    """
    schemes = [recognition.configuration for recognition in measured if not recognition.configuration.is_baseline]
    missing = _missing(folder, SECURITY, schemes, study.params)
    missing += [configuration for configuration in schemes if redo_users and configuration.is_users]
    for security in attack(study, [recognition for recognition in measured if recognition.configuration in missing]):
        source = part_name(SWEEP, security.configuration)
        asked = asked_of_part(SECURITY, security.configuration, study.params)
        inputs = {source: folder.require(source).id}
        folder.save(part_name(SECURITY, security.configuration), asked, inputs, saving.pack_security(security), {})
    return [saving.unpack_security(each, folder.load(part_name(SECURITY, each))) for each in schemes]


def _missing(
    folder: RunFolder, stage: str, configurations: Sequence[Configuration], params: Params
) -> list[Configuration]:
    asked = {name: stamp.asked for name, stamp in folder.fresh().items()}
    return [each for each in configurations if asked.get(part_name(stage, each)) != asked_of_part(stage, each, params)]
