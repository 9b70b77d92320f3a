"""Keep each configuration's recognition and security as a stage of its own, so that a change redoes only its part."""

import inspect
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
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


@dataclass(frozen=True)
class Parts:
    """The parts of one study in a run folder."""

    folder: RunFolder
    study: Study
    features_id: str  # of the stage that the study was loaded from, which another kernel may replace meanwhile

    def keep(self, recognition: Recognition, seconds: float = 0) -> None:
        """Save what `measure` gave, with the score files of its first split."""
        configuration = recognition.configuration
        self.folder.save(
            part_name(SWEEP, configuration),
            asked_of_part(SWEEP, configuration, self.study.params),
            {FEATURES: self.features_id},
            saving.pack_recognition(recognition),
            score_files(self.study.samples, recognition),
            seconds=seconds,
        )

    def recognitions(self, configurations: Sequence[Configuration]) -> list[Recognition]:
        """Return what notebook 04 has measured. Whatever it has left out is measured now, and kept."""
        for recognition in measure(self.study, self._missing(SWEEP, configurations)):
            self.keep(recognition)
        return [saving.unpack_recognition(each, self.folder.load(part_name(SWEEP, each))) for each in configurations]

    def securities(
        self, measured: Sequence[Recognition], ids: Mapping[str, str], *, redo_users: bool
    ) -> list[Security]:
        """Return what the attacks achieve on each scheme, attacking only those for which that is not known yet.

        Args:
            measured: what `recognitions` returned.
            ids: the id of each stage that those were loaded from.
            redo_users: whether to attack the user's own schemes in any case, since their attacks may have been edited.
        """
        schemes = [each.configuration for each in measured if not each.configuration.is_baseline]
        missing = self._missing(SECURITY, schemes) + [each for each in schemes if redo_users and each.is_users]
        for security in attack(self.study, [each for each in measured if each.configuration in missing]):
            configuration = security.configuration
            source = part_name(SWEEP, configuration)
            asked = asked_of_part(SECURITY, configuration, self.study.params)
            arrays = saving.pack_security(security)
            self.folder.save(part_name(SECURITY, configuration), asked, {source: ids[source]}, arrays, {})
        return [saving.unpack_security(each, self.folder.load(part_name(SECURITY, each))) for each in schemes]

    def _missing(self, stage: str, configurations: Sequence[Configuration]) -> list[Configuration]:
        """Return the configurations that have no fresh part of this stage, made with today's settings and code."""
        asked = {name: stamp.asked for name, stamp in self.folder.fresh().items()}
        params = self.study.params
        return [
            each for each in configurations if asked.get(part_name(stage, each)) != asked_of_part(stage, each, params)
        ]
