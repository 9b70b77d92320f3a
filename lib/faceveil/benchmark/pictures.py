"""Finish an attack: turn each victim's best estimate into a picture, and present it as a camera would."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
from tqdm import tqdm

from faceveil.attacks.outcome import CHANCE, ESTIMATES, SEVERAL_RECORDS, Outcome
from faceveil.attacks.trial import Trial
from faceveil.benchmark.pooling import ALL_THREATS, within_reach
from faceveil.benchmark.portraits import embed_pictures, make_rebuilder
from faceveil.benchmark.study import Study
from faceveil.core.arrays import Array, Arrays, at_most, seeded, unit
from faceveil.core.errors import FaceveilError
from faceveil.core.scores import Scores
from faceveil.features.models import FaceModel
from faceveil.schemes.base import Simulated
from faceveil.schemes.scoring import score
from faceveil.schemes.unprotected import Unprotected

if TYPE_CHECKING:
    from faceveil.features.rebuilding import Rebuilder

PICTURE = "rebuilt_picture"  # the name of this attack
REAL_PHOTO = "real_photo_success"  # the metric of a victim's own photo, in a picture's place
# The `target` in security.csv, and that of the `Trial` which judges it
TARGETS = {"picture": "stolen", "picture_renewed": "renewed", "picture_other_model": "unprotected"}


@dataclass
class Forger:
    """Rebuilds pictures from the embeddings of one feature type, for all schemes, in a study's first split."""

    study: Study
    features: str
    _pictures: dict[bytes, Array] = field(default_factory=dict)  # many attacks give the very same estimate

    def attack(self, trial: Trial, outcomes: Sequence[Outcome]) -> tuple[list[Outcome], Arrays]:
        """Rebuild and present a picture for a few victims, under each threat.

        Args:
            trial: the scheme and its victims.
            outcomes: what the attacks achieved there, among which are their estimates.

        Returns:
            The outcomes of the pictures, and the arrays for figures that `Security` describes.
        """
        if isinstance(self._rebuilder, str):
            return [], {"why_no_pictures": np.array(self._rebuilder)}
        limit = self.study.params.picture_victims
        chosen = at_most(limit, len(trial.victims), seeded(*trial.victims.seed, "pictures"))
        few = replace(trial, victims=trial.victims.only(chosen))

        judged = []
        arrays = {"picture_rows": few.victims.enroll_rows[:, 0]}
        for threat in ALL_THREATS:
            estimates, are_estimated = _best_estimates(trial, outcomes, threat, chosen)
            pictures = self._rebuild(self._rebuilder, estimates)
            arrays[f"pictures/{threat}"] = pictures
            for outcome in self._present_everywhere(few, pictures, threat):
                is_estimated = are_estimated and outcome.metric != REAL_PHOTO
                judged.append(outcome._replace(basis="estimated") if is_estimated else outcome)
        return judged, arrays

    def _present_everywhere(self, trial: Trial, pictures: Array, threat: str) -> Iterator[Outcome]:
        """Yield what victims x side x side pictures achieve on each of the `TARGETS` that this study has."""
        embeddings = embed_pictures(self.study.face_models[self.features], pictures)
        yield from _present(trial, embeddings, threat, "picture")
        yield from _present(trial, embeddings, threat, "picture_renewed")
        if self._other_system:
            model, vectors, scores = self._other_system
            elsewhere = replace(trial, victims=replace(trial.victims, vectors=vectors), unprotected=scores)
            yield from _present(elsewhere, embed_pictures(model, pictures), threat, "picture_other_model")

    @cached_property
    def _rebuilder(self) -> Rebuilder | str:
        """What rebuilds the pictures, or the reason why none can be rebuilt. The other attacks stand without them."""
        people, _ = self.study.split(self.features).victims_and_attackers_rows()
        victims = people.vectors[np.isin(people.owners, people.people)]
        try:
            return make_rebuilder(self.study.face_models[self.features], self.study.params.device, victims)
        except FaceveilError as error:
            return str(error)

    @cached_property
    def _other_system(self) -> tuple[FaceModel, Array, Scores] | None:
        """The study's first other face model that can run, with its samples x values and its unprotected scores."""
        for name, model in self.study.face_models.items():
            if name != self.features:
                with suppress(FaceveilError):  # a file of a model's embeddings does not mean that the model is here
                    model.require()
                    people = self.study.split(name).evaluation
                    limit = self.study.params.max_comparisons
                    return model, people.vectors, score(Unprotected(), people, max_comparisons=limit)
        return None

    def _rebuild(self, rebuilder: Rebuilder, estimates: Array) -> Array:
        """Return victims x side x side pictures. An estimate that has been met before is not rebuilt again."""
        embeddings = unit(estimates).astype(np.float16)
        new = {embedding.tobytes(): embedding for embedding in embeddings if embedding.tobytes() not in self._pictures}
        pictures = rebuilder.pictures(np.array(list(new.values())))
        bar = tqdm(pictures, "rebuilding faces", len(new), leave=False, unit="face", disable=None)
        self._pictures |= zip(new, bar, strict=True)
        return np.array([self._pictures[embedding.tobytes()] for embedding in embeddings])


def _best_estimates(trial: Trial, outcomes: Sequence[Outcome], threat: str, chosen: Array) -> tuple[Array, bool]:
    """Return, for the `chosen` victims, the estimate from one record that lies nearest to their face under a threat.

    The second value says whether any of them comes from a record whose opening was only estimated.
    """
    threats = within_reach(trial.scheme, threat)
    rivals = [
        outcome
        for outcome in outcomes
        if outcome.metric == ESTIMATES and outcome.threat in threats and outcome.attack not in SEVERAL_RECORDS
    ]
    if len(rivals) > 1:  # the random face stays only for a thief who has no attack
        rivals = [rival for rival in rivals if rival.attack != CHANCE]
    best = np.argmax([trial.cosines(rival.values) for rival in rivals], axis=0)[chosen]
    estimates = [rivals[rival].values[victim] for rival, victim in zip(best, chosen, strict=True)]
    return np.array(estimates), any(rivals[rival].basis == "estimated" for rival in best)


def _present(trial: Trial, embeddings: Array, threat: str, target: str) -> Iterator[Outcome]:
    """Yield whether a target accepts each victim's picture, from victims x values of the pictures' embeddings.

    The control is another victim's picture. Beside them stands a real photo that the target was not enrolled from.
    """
    record = TARGETS[target]
    victims = trial.victims
    judged = trial.renewable if record == "renewed" else np.arange(len(victims))
    if not len(judged):
        return
    basis = "simulated" if record != "unprotected" and isinstance(trial.scheme, Simulated) else "executed"

    def distances(vectors: Array) -> Array:
        has_face = np.isfinite(vectors).all(1)
        presented = np.where(has_face[:, None], vectors, trial.faces).astype(float)
        return np.where(has_face[judged], trial.distances(record, presented), np.inf)

    own = distances(embeddings)
    of_another = distances(np.roll(embeddings, 1, axis=0))
    real = distances(victims.vectors[victims.enroll_rows[:, 0] if record == "renewed" else victims.first_probe_rows])
    for point in trial.operating_points(record):
        outcome = partial(Outcome, threat, PICTURE, target, at=point, left_out=len(victims) - len(judged), basis=basis)
        yield outcome("attack_success", own <= point.threshold, control=of_another <= point.threshold)
        yield outcome(REAL_PHOTO, real <= point.threshold)
