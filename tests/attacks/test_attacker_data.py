"""What an attacker may be given to know, and what a scheme may."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import faceveil
from faceveil import Attack, FaceveilError, Linker
from faceveil.core.arrays import unit
from faceveil.schemes.random_projection import RandomProjection
from support import encoded, needs_sface, synthetic, test_data, write_files

# The study's background is too small to show which of the dimensions faces fill.
VALUES, SUBJECTS = synthetic(12, 4, 96, rank=40)
OTHERS, NUMBERS = synthetic(200, 2, 96, rank=40, seed=1)
OTHER_NAMES = [f"other {number}" for number in NUMBERS]


def evaluate(schemes=None, **options):
    schemes = schemes or RandomProjection(share=0.5)
    return faceveil.evaluate(VALUES, SUBJECTS, schemes=schemes, repeats=1, fmr=0.1, progress=False, **options)


def spy(seen):
    def run(scheme, records, knowledge, rng):
        seen.append(knowledge.faces)
        return np.tile(knowledge.mean, (len(records["template"]), 1))

    return [Attack("spy", "database", run)]


def test_a_stronger_attacker_recovers_more_and_changes_nothing_for_the_defender():
    usual = evaluate()
    stronger = evaluate(attacker_data=(OTHERS, OTHER_NAMES))
    pd.testing.assert_frame_equal(usual.eer, stronger.eer)
    recovery = [each.sizes.face_recovery.iloc[-1] for each in (usual, stronger)]
    assert recovery[0] < 0.9 < 0.98 < recovery[1]
    assert "The attacker knew 400 samples" in stronger.methods.text
    assert "The attacker knew" not in usual.methods.text


@pytest.mark.parametrize("disguise", [lambda copy: copy, lambda copy: 2 * copy, lambda copy: copy.round(3)])
def test_the_attacker_gets_no_person_or_sample_of_the_data(disguise, tmp_path, capsys):
    other_photos = unit(VALUES + 0.1)
    values = np.vstack([OTHERS, other_photos, disguise(VALUES[:1]), unit(VALUES[1:4] - 0.1)])
    np.savez(tmp_path / "known.npz", embeddings=values, subjects=[*OTHER_NAMES, *map(str, SUBJECTS), *["alias"] * 4])
    seen = []
    evaluate(attacker_data=tmp_path / "known.npz", attacks=spy(seen))
    assert np.sort(seen[0], axis=0) == pytest.approx(np.sort(OTHERS, axis=0), abs=1e-6)
    assert "knows 400 samples of attacker_data. Another 52 are left out" in capsys.readouterr().err


def test_the_attacker_may_know_a_background_set_and_more():
    seen = []
    evaluate(
        background=(OTHERS[:40], OTHER_NAMES[:40]),
        attacker_data=(OTHERS, OTHER_NAMES),
        enroll_samples=1,
        attacks=spy(seen),
    )
    assert len(seen[0]) == 400


def test_a_parameter_under_another_name_is_refused_with_the_right_name():
    with pytest.raises(FaceveilError, match="named knowledge"):
        evaluate(attacks=[Linker("asking", "database", lambda scheme, first, second, know: None)])


def test_photos_of_another_size_go_through_each_splits_own_extractor(orl, tmp_path):
    photos = {
        f"{orl.subjects[row]}/{row}.png": encoded(Image.fromarray(orl.values[row]).resize((46, 56)))
        for row in range(150, 400)
    }
    seen = []
    options = {"features": "pca", "pca_size": 10, "repeats": 2, "attacks": spy(seen), "schemes": RandomProjection()}
    result = faceveil.evaluate(
        orl.values[:150], orl.subjects[:150], attacker_data=write_files(tmp_path, photos), **options
    )
    first, second = seen[0], seen[-1]
    assert first.shape == second.shape == (250, 10)
    assert not np.allclose(first, second, atol=0.1)
    wanted = result.study.features["pca"].extractor(orl.values[150:])
    assert (first @ wanted.T).max(1).min() > 0.99


@needs_sface
def test_a_face_model_embeds_the_attackers_photos(tmp_path):
    people = sorted(test_data("lfw-photos").iterdir())
    for folder, some in (("data", people[:4]), ("known", people[3:6])):
        paths = [path for person in some for path in sorted(person.iterdir())[:3]]
        write_files(tmp_path / folder, {f"{path.parent.name}/{path.name}": path.read_bytes() for path in paths})
    seen = []
    options = {"features": "sface", "repeats": 1, "attacks": spy(seen), "schemes": RandomProjection()}
    options["picture_victims"] = 0
    faceveil.evaluate(tmp_path / "data", attacker_data=tmp_path / "known", **options)
    wanted = faceveil.load(tmp_path / "known", features="sface").values[3:]
    assert seen[0] == pytest.approx(unit(wanted), abs=1e-5)


@pytest.mark.parametrize(
    ("known", "cause"),
    [
        ((OTHERS[:, :50], OTHER_NAMES), "of the same length"),
        ((VALUES, SUBJECTS), "share neither a name"),
        ((OTHERS > 0, OTHER_NAMES), "or bits"),
        ((OTHERS[:2], OTHER_NAMES[:2]), "at least 2 people"),
        ("nowhere.npz", "does not exist"),
        (OTHERS, "a pair"),
    ],
)
def test_unusable_attacker_data_is_refused_before_anything_is_measured(known, cause, monkeypatch):
    monkeypatch.setattr("faceveil.api.make_study", None)
    with pytest.raises(FaceveilError, match=f"attacker_data.*{cause}"):
        evaluate(attacker_data=known)


def test_a_linker_gets_the_knowledge_only_if_it_asks():
    counts = []

    def asking(scheme, first, second, knowledge):
        counts.append(len(knowledge.faces))
        return first["template"] @ second["template"].T

    def with_a_default(scheme, first, second, power=2):
        return (first["template"] @ second["template"].T) ** power

    linkers = [Linker("asking", "database", asking), Linker("plain", "database", with_a_default)]
    result = evaluate(attacks=linkers, attacker_data=(OTHERS, OTHER_NAMES))
    assert set(counts) == {400}
    assert {"asking", "plain"} <= set(result.security.attack)


def test_a_scheme_that_asks_gets_the_person_in_each_background_sample():
    fits = []

    @dataclass(frozen=True)
    class Learning(RandomProjection):
        def fit(self, background, subjects):
            fits.append((background, subjects))
            return super().fit(background)

    evaluate([Learning])
    assert len(fits) > 10
    for background, subjects in fits:
        true_people = SUBJECTS[(background @ VALUES.T).argmax(1)]
        assert np.array_equal(subjects[:, None] == subjects, true_people[:, None] == true_people)
