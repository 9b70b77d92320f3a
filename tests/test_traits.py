"""Several traits: how they are joined, weighted, fused and attacked."""

import json
import re
import subprocess
from html import unescape

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError, evaluate
from faceveil.attacks.enumeration import Enumeration
from faceveil.attacks.lock_costs import learn_prior
from faceveil.benchmark.configuration import plan
from faceveil.benchmark.study import make_study, read_samples
from faceveil.core.arrays import seeded
from faceveil.core.params import validated
from faceveil.core.space import Space
from faceveil.data import samples_from_arrays
from faceveil.data.account import describe_grouping, sample_table
from faceveil.data.traits import join_traits
from faceveil.display.catalogue import exhibits
from faceveil.features.fusion import fuse, lay_out
from faceveil.schemes import SCHEMES, scheme_class, what_is_missing
from faceveil.schemes.scoring import score
from faceveil.schemes.trait_lock import TraitLock
from support import BIN, ROOT, executed, faceveil, plain_code, study_of, synthetic, test_data

FACES, PEOPLE = synthetic(80, 6, 48, noise=0.5)
VOICES, _ = synthetic(80, 6, 41, noise=0.9, seed=1)  # 48 + 41 is a prime
NOISE = seeded("noise").standard_normal((len(PEOPLE), 40))
QUICK = {"repeats": 1, "attack_repeats": 1, "shapes": [2], "max_victims": 30, "progress": False}
SMALL_LOCK = {"places": 3, "directions": 32, "codes": 96, "subsets": 4000, "budget": 4000}


def labelled(subjects, seed, **labels):
    """Samples whose first value is their row, so that a test can tell which were joined."""
    values = seeded(seed).standard_normal((len(subjects), 4))
    values[:, 0] = np.arange(len(subjects))
    return samples_from_arrays(values, subjects, **labels)


def joined_rows(samples):
    return [tuple(rows) for rows in np.column_stack([trait.values[:, 0] for trait in samples.traits.values()])]


def fused_study(**traits):
    return study_of(join_traits({name: samples_from_arrays(values, PEOPLE) for name, values in traits.items()}))


@pytest.fixture(scope="module")
def fused():
    return fused_study(face=FACES, voice=VOICES)


@pytest.fixture(scope="module")
def result():
    traits = {"face": FACES, "voice": VOICES, "hum": NOISE}
    return evaluate(traits, PEOPLE, schemes=["gan_rp", "random_projection"], **QUICK)


def test_samples_are_joined_by_person_and_whoever_lacks_a_trait_is_listed():
    samples = join_traits({"face": labelled(list("aaabbc"), 0), "voice": labelled(list("BdaBaB"), 1)})
    assert joined_rows(samples) == [(0, 2), (1, 4), (3, 0), (4, 3)]
    assert samples.subjects.tolist() == samples.traits["voice"].subjects.tolist() == list("aabb")
    assert "Lacking a trait: 'c', 'd'." in describe_grouping(samples)
    table = sample_table(samples, np.ones(2, bool), np.array([], int)).set_index("source")
    assert table.status.value_counts().to_dict() == {"used": 4, "joined": 4, "skipped": 4}
    assert table.same_as["voice: row 4"] == "face: row 1"


def test_the_same_photos_are_joined_by_their_files_in_any_order():
    first = labelled(list("aaabb"), 0, files=["a/1.jpg", "a/2.jpg", "a/3.jpg", "b/1.jpg", "b/2.jpg"])
    second = labelled(list("bbaa"), 1, files=["2.png", "1.png", r"x\3.png", "1.png"])
    assert joined_rows(join_traits({"face": first, "iris": second})) == [(0, 3), (2, 2), (3, 1), (4, 0)]


def test_a_person_whose_files_differ_is_joined_in_order_and_a_skipped_sample_shifts_no_other():
    first = labelled(list("aabbb"), 0, files=list("12345"))
    values = seeded(1).standard_normal((5, 4))
    values[:, 0] = [0, 1, np.nan, 3, 4]
    second = samples_from_arrays(values, list("aabbb"), files=list("21xyz"))
    assert joined_rows(join_traits({"face": first, "iris": second})) == [(0, 1), (1, 0), (3, 3), (4, 4)]


def test_an_enrollment_sample_is_never_joined_to_a_probe():
    first = labelled(list("aa"), 0, roles=["enroll", "probe"])
    second = labelled(list("aa"), 1, roles=["probe", "enroll"])
    assert joined_rows(join_traits({"face": first, "iris": second})) == [(0, 1), (1, 0)]


def test_a_row_that_one_array_cannot_give_is_left_out_of_all():
    voices = VOICES.copy()
    voices[0] = np.nan
    study = evaluate({"face": FACES, "voice": voices}, PEOPLE, **QUICK | {"attack_repeats": 0}).study
    assert np.array_equal(study.samples.traits["face"].values, FACES[1:])
    assert np.array_equal(study.samples.traits["voice"].values, VOICES[1:])


def test_different_people_are_paired_only_on_request_and_the_first_screen_says_so(tmp_path):
    traits = {"face": (FACES, PEOPLE), "voice": (VOICES[:360], PEOPLE[:360] + 1000)}
    with pytest.raises(FaceveilError, match="set pair_people"):
        evaluate(traits, **QUICK)
    result = evaluate(traits, pair_people=True, **QUICK | {"attack_repeats": 0})
    couples = [name.split(" + ") for name in np.unique(result.study.samples.subjects)]
    assert len({face for face, _ in couples}) == len({voice for _, voice in couples}) == 60
    assert np.mean([int(voice) - int(face) == 1000 for face, voice in couples]) < 0.2
    assert "artificial" in result.report(tmp_path / "report.html").read_text().partition("</header>")[0]


@given(st.lists(st.integers(2, 30), min_size=2, max_size=4), st.integers(0, 99))
def test_each_trait_has_its_weight_as_its_share_of_a_fused_vector_and_of_a_forgery(lengths, seed):
    rng = seeded(seed)
    traits = lay_out(dict(enumerate(lengths)), rng.dirichlet(np.ones(len(lengths))))
    vectors = fuse([rng.normal(5, 9, (7, length)) for length in lengths], np.arange(4), traits)
    forgeries = Space("real", traits=traits).nearest(rng.standard_normal(vectors.shape))
    assert vectors.shape[1] % 8 == 0
    for valid in (vectors, forgeries):
        assert np.linalg.norm(valid, axis=1) == pytest.approx(np.ones(7), abs=1e-5)
        for trait in traits:
            assert np.sum(valid[:, trait.columns] ** 2, axis=1) == pytest.approx(np.full(7, trait.weight), abs=1e-5)


def test_the_notebooks_fusion_is_the_librarys(fused):
    split = fused.split("face+voice")
    centres = [values[split.fit_rows].mean(0) for values in (FACES, VOICES)]
    plain = plain_code("10").fuse([FACES[7], VOICES[7]], centres, [trait.weight for trait in split.traits])
    assert split.evaluation.vectors[7, : len(plain)] == pytest.approx(plain, abs=1e-5)


def test_the_better_trait_weighs_more_and_no_evaluated_person_moves_the_weights(fused):
    split = fused.split("face+voice")
    face, voice = (trait.weight for trait in split.traits)
    assert 0 < voice < face < 1
    voices = VOICES.copy()
    evaluated = ~np.isin(np.arange(len(PEOPLE)), split.fit_rows)
    voices[evaluated] = seeded("other").standard_normal(voices[evaluated].shape)
    assert fused_study(face=FACES, voice=voices).split("face+voice").traits == split.traits


def test_noise_gets_no_weight_and_stays_at_chance_while_the_other_traits_come_back(result):
    assert list(result.eer.features.unique()) == ["face", "voice", "hum", "face+voice+hum"]
    assert result.table("fusion").frame.set_index("trait").weight["hum"] < 0.01
    table = result.table("trait_recovery").frame.set_index(["scheme", "trait"])
    leak = table["recovery, database"] - table["recovery, database chance"]
    assert min(leak["gan_rp", "face"], leak["gan_rp", "voice"]) > 0.6
    assert max(abs(leak["gan_rp", "hum"]), *leak["random_projection"].abs()) < 0.1
    assert {"face", "voice", "hum"} <= set(result.security.target)


def test_one_good_trait_opens_a_fused_record_and_noise_does_not(result):
    table = result.table("one_trait").frame.set_index(["scheme", "the thief has"]).loc["gan_rp"]
    assert table["gets in"]["face"] > 0.8
    assert table["gets in"]["hum"] < 0.02
    assert table["gets in chance"].max() < 0.02
    (answer,) = exhibits(result, "answer")
    assert [card.tone for card in answer.cards] == ["bad", "bad", "open"]
    assert "a thief who has only the face and the token" in answer.cards[-1].text
    assert table["recovery of the others"]["face"] > table["recovery of the others chance"]["face"] + 0.3


def test_the_papers_scheme_has_shapes_although_the_lengths_add_up_to_a_prime(fused):
    shapes = [each.o for each in plan(fused) if each.features == "face+voice" and each.o]
    assert {1, 2, 4, 8} <= set(shapes)


@pytest.mark.parametrize("name", SCHEMES)
def test_every_scheme_tells_people_apart_on_fused_features_with_zeros_in_them(name):
    if missing := what_is_missing(scheme_class(name)):
        pytest.skip(missing)
    split = fused_study(face=synthetic(80, 6, 48, noise=0.05)[0], hum=NOISE[:, :11]).split("face+hum")
    assert not split.fitting_vectors[:, 48:].any()
    scheme = split.fit(scheme_class(name)(**({"subsets": 2000, "budget": 2000} if "lock" in name else {})))
    assert score(scheme, split.evaluation.only(slice(8))).eer < 0.3


def test_each_place_of_the_lock_sees_one_trait_only(fused):
    split = fused.split("face+voice")
    lock = split.fit(TraitLock(**SMALL_LOCK))
    layout = lock.layout(bytes(16))
    own, strangers = split.evaluation.enrolled[:2, 0]
    mixed = np.r_[own[:48], strangers[48:]]
    is_same = (layout.codes(lock.whiten(own)) == layout.codes(lock.whiten(mixed)))[layout.subsets]
    assert is_same[:3].all()
    assert is_same[3:].mean() < 0.1


def test_with_the_true_face_the_lock_accepts_no_more_than_the_voices_part_does():
    traits = {"face": synthetic(80, 6, 48, noise=0.15)[0], "voice": synthetic(80, 6, 41, noise=0.15, seed=1)[0]}
    weak = SMALL_LOCK | {"directions": 16}
    settings = {"trait_lock": weak, "lock": {key: weak[key] for key in weak.keys() - {"places"}} | {"subset_size": 6}}
    result = evaluate(traits, PEOPLE, schemes=list(settings), scheme_settings=settings, **QUICK | {"max_victims": 12})
    table = result.table("one_trait").frame.set_index(["scheme", "the thief has"])
    with_face = table.loc["trait_lock", "face"]
    assert with_face["gets in"] <= with_face["the rest of the lock accepts"] < 0.5
    assert result.eer.query("scheme == 'trait_lock'").fnmr.max() < 0.1
    bits = result.table("guessing").frame.set_index("scheme")["bits for the median person"]["trait_lock"]
    assert bits > with_face["bits to open the rest"] + 5


def test_the_cost_of_the_lock_is_estimated_as_the_attack_finds_it(fused):
    split = fused.split("face+voice")
    lock = split.fit(TraitLock(places=2, directions=8, codes=16, subsets=8, budget=8))
    prior = learn_prior(lock, np.split(split.fitting_vectors, 40), 3)
    errors = []
    for number, face in enumerate(split.evaluation.enrolled.mean(1)[:8]):
        attack = Enumeration(lock, bytes([number]) * 16, prior)
        executed = np.log2(attack.run(attack.layout.close(lock.whiten(face))))
        errors.append(abs(executed - attack.estimate(face[None], seeded(number))[-1, 0]))
    assert np.median(errors) < 1


def test_a_report_on_one_trait_that_is_no_face_never_calls_it_one(tmp_path):
    result = evaluate({"voice": VOICES}, PEOPLE, schemes=["gan_rp", "random_projection"], **QUICK)
    page = re.sub(
        r"<style>.*?</style>|<footer>.*|<pre.*?</pre>|<[^>]*>",
        " ",
        result.report(tmp_path / "r.html").read_text(),
        flags=re.S,
    )
    assert "With the voice alone" in unescape(page)
    assert re.findall(r".{20}\b(?:faces?|photos?)\b", page, re.IGNORECASE) == []


def test_photos_and_bits_are_traits_too(orl):
    bits = synthetic(40, 10, 64, noise=0.2)[0] > 0
    result = evaluate({"face": orl.values, "iris": bits}, orl.people, **QUICK | {"attack_repeats": 0})
    assert result.study.lengths == {"face": 100, "iris": 64, "face+iris": 168}
    assert [result.study.has_bits(name) for name in result.study.lengths] == [False, True, False]
    assert result.baseline("face+iris").mean("eer") <= result.baseline("face").mean("eer")


@pytest.mark.parametrize(
    ("traits", "options", "cause"),
    [
        ({}, {}, "names no trait"),
        ({"face": FACES, "../x": VOICES}, {}, "cannot be named '../x'"),
        ({"face": FACES, "stolen": VOICES}, {}, "cannot be named 'stolen'"),
        ({"face": FACES, "voice": VOICES[1:]}, {}, "the trait voice cannot be used.*one row for each"),
        ({"face": FACES, "voice": VOICES}, {"background": (FACES, PEOPLE)}, "background cannot be used"),
        ({"face": FACES, "voice": VOICES}, {"attacker_data": (FACES, PEOPLE)}, "attacker_data cannot be used"),
        ({"face": FACES, "voice": VOICES}, {"features": "pca"}, "'pca' suits no trait"),
        ({"sface": FACES, "voice": VOICES}, {}, "have 48 values, and those of sface have 128"),
        ({"face": "orl", "voice": VOICES}, {}, "bring their own subjects"),
        (FACES, {"pair_people": True}, "pair_people needs several traits"),
        (FACES, {"schemes": "trait_lock"}, "needs several traits"),
    ],
)
def test_what_cannot_work_is_refused_with_its_cause(traits, options, cause):
    with pytest.raises(FaceveilError, match=cause):
        evaluate(traits, PEOPLE, **QUICK | options)


@pytest.mark.parametrize(("second", "file"), [("voice", "voices.npz"), ("dlib", "lfw-dlib.npz")])
def test_on_real_traits_the_fused_eer_is_no_worse_than_the_better_ones(second, file):
    data = {"face": test_data("lfw-sface.npz"), second: test_data(file)}
    params = validated({"data": data, "pair_people": second == "voice", "repeats": 2})
    study = make_study(read_samples(params), params)
    unprotected = scheme_class("unprotected")()
    face, other, both = (
        np.mean([score(unprotected, study.split(name, repeat).evaluation).eer for repeat in range(2)])
        for name in study.lengths
    )
    assert both <= min(face, other)


@pytest.mark.slow
def test_a_run_on_two_files_gives_what_evaluate_does_and_notices_a_change_in_either(tmp_path):
    for name, values in (("face", FACES), ("voice", VOICES)):
        np.savez(tmp_path / f"{name}.npz", embeddings=values[:120], subjects=PEOPLE[:120])
    settings = {"repeats": 1, "attack_repeats": 1, "shapes": 2, "schemes": "random_projection"}
    line = ["run", "-p", "data", "{face: face.npz, voice: voice.npz}"]
    line += [word for key, value in settings.items() for word in ("-p", key, value)]
    assert "Does a thief need every trait?" in faceveil(*line, cwd=tmp_path).stdout
    folder = tmp_path / "outputs/face+voice"
    result = evaluate({name: tmp_path / f"{name}.npz" for name in ("face", "voice")}, **settings, progress=False)
    assert pd.read_csv(folder / "eer.csv").eer.tolist() == pytest.approx(result.eer.eer.tolist())
    assert pd.read_csv(folder / "security.csv").value.tolist() == pytest.approx(result.security.value.tolist())

    assert executed(faceveil(*line, cwd=tmp_path)) == 0
    (tmp_path / "voice.npz").write_bytes(b"damaged")
    assert "the trait voice cannot be used" in faceveil(*line, cwd=tmp_path, status=2).stderr


@pytest.mark.slow
def test_the_notebook_calls_its_traits_stand_ins_and_ends_with_the_answer(tmp_path):
    line = [BIN / "papermill", ROOT / "notebooks/10_traits.ipynb", "out.ipynb", "-y", "schemes: [gan_rp]"]
    subprocess.run(line, cwd=tmp_path, check=True, capture_output=True)
    cells = json.loads((tmp_path / "out.ipynb").read_text())["cells"]
    assert "the library agree" in json.dumps([cell.get("outputs") for cell in cells])
    verdict, answer = cells[-1]["outputs"]
    assert verdict["text"][0] == "No.\n"
    assert "stand-ins" in "".join(answer["data"]["text/html"])
