"""`faceveil.evaluate`, as a researcher calls it."""

import pickle
import subprocess
import threading
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
import pytest

import faceveil
from faceveil import Attack, FaceveilError, Linker
from faceveil.schemes import exposing
from faceveil.schemes.gan_rp import GanRp
from faceveil.schemes.unprotected import Unprotected
from support import BIN, code_blocks, names_in, synthetic, test_data

VALUES, SUBJECTS = synthetic(40, 6, 32)


def evaluate(schemes, **options):
    return faceveil.evaluate(VALUES, SUBJECTS, schemes=schemes, **{"repeats": 1, "progress": False} | options)


def worst(result, threat="database"):
    rows = result.security.query("attack == 'worst_case' and metric == 'attack_success' and target == 'stolen'")
    return rows[rows.threat == threat].set_index("scheme")


@dataclass(frozen=True)
class Noisy:
    """The mean sample, with noise on it."""

    exposes = exposing("code")
    fixed_threshold = None

    noise: float = 0.0

    def fit(self, background):
        return self

    def enroll(self, samples, rngs):
        return {
            "code": samples.mean(1) + self.noise * np.array([rng.standard_normal(samples.shape[-1]) for rng in rngs])
        }

    def distance(self, records, probes, tokens=None):
        return np.linalg.norm(records["code"][:, None] - probes, axis=-1)


def test_the_docs_scheme_and_attack_land_beside_three_peers_from_a_plain_script(tmp_path):
    scheme, attack, call = code_blocks("docs/own-scheme.md")[:3]
    checks = """
import sys
rows = result.security.query("metric == 'inversion_cosine' and threat == 'full_disclosure'")
assert rows.scheme.nunique() == 4 and rows.query("attack == 'unshuffle'").value.item() > 0.999
attacks = result.table().frame.set_index("scheme").attacks
assert attacks["Shuffle"] == "its own; generic only with the database or the scores"
assert not {"torch", "papermill", "ipykernel"} & set(sys.modules)
"""
    (tmp_path / "mine.py").write_text("\n".join([scheme, attack, call, checks]))
    done = subprocess.run([BIN / "python", "mine.py"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "attacking" in done.stderr
    assert set(names_in(tmp_path)) <= {"mine.py", "config"}  # the second is matplotlib's


def test_the_docs_go_from_arrays_to_a_table_and_a_figure(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    np.savez("embeddings.npz", embeddings=VALUES, subjects=SUBJECTS)
    source = code_blocks("docs/python.md")[0]
    exec(source, {})
    assert len(source.strip().splitlines()) <= 10
    written = set(names_in(tmp_path)) - {"config"}  # matplotlib makes that one when it is first imported
    assert written == {"det.pdf", "embeddings.npz", "report.html", "results"}


def test_a_report_replaces_an_earlier_one_and_nothing_else(tmp_path):
    result = evaluate({"<i>$x^$": Noisy()})
    page = result.report(result.report(tmp_path / "report.html")).read_text()
    assert "&lt;i&gt;$x^$" in page and "<i>$" not in page
    assert "The mean sample, with noise on it." in page
    (tmp_path / "notes.html").write_text("mine")
    with pytest.raises(FaceveilError, match="no report of faceveil's"):
        result.report(tmp_path / "notes.html")


def test_a_subclass_keeps_our_attacks_and_not_the_papers_verdicts():
    class Mine(GanRp): ...

    result = evaluate(["gan_rp", Mine], shapes=2)
    ours, mine = (
        rows.drop(columns="scheme").reset_index(drop=True) for _, rows in result.security.groupby("scheme", sort=False)
    )
    pd.testing.assert_frame_equal(ours, mine, atol=1e-4)
    assert result.table().frame.attacks.tolist() == ["tailored", "its parent's"]
    assert set(result.table("claims").frame.scheme) == {"gan_rp"}


@pytest.mark.parametrize(
    ("schemes", "settings", "labels"),
    [
        ([Noisy(), Noisy(noise=3.0)], {}, ["Noisy", "Noisy noise=3.0"]),
        ({"plain": Noisy(), "loud": Noisy(noise=3.0)}, {}, ["plain", "loud"]),
        ([Noisy], {"Noisy": {"noise": [0.0, 3.0]}}, ["Noisy noise=0.0", "Noisy noise=3.0"]),
    ],
)
def test_several_settings_of_one_class_are_rows_of_their_own_and_one_figure(schemes, settings, labels):
    result = evaluate(schemes, scheme_settings=settings)
    eers = result.eer.set_index("scheme").eer
    assert worst(result).index.tolist() == result.table().frame.scheme.tolist() == labels
    assert eers[labels[0]] == eers["unprotected"] < 0.1 < eers[labels[1]]
    assert len(result.figure("settings_trade_off").axes) == 1


def test_attacks_and_linkers_that_are_passed_in_meet_every_scheme_and_shape():
    def average(scheme, records, knowledge, rng):
        return np.tile(knowledge.faces[0], (len(records["template"]), 1))

    def coin(scheme, first, second):
        return np.random.default_rng(0).random((len(first["template"]),) * 2)

    own = [Attack("average", "database", average), Linker("coin", "database", coin)]
    result = evaluate(["gan_rp", "biohash"], shapes=[2, 4], attacks=own)
    security = result.security.fillna({"o": 0})
    assert set(result.table().frame.attacks) == {"tailored and yours"}
    assert set(security.query("attack == 'average'").o) == {0, 2, 4}
    assert set(security.query("attack == 'coin'").scheme) == {"gan_rp", "biohash"}


@dataclass(frozen=True)
class Sized(Noisy):
    choices = ({"keep": 2}, {"keep": 32})

    keep: int = 4

    def distance(self, records, probes, tokens=None):
        return super().distance({"code": records["code"][:, : self.keep]}, probes[:, : self.keep])


def test_an_object_is_measured_as_it_is_given_even_at_its_defaults_and_its_row_says_how():
    alone = evaluate([Sized(keep=4)]).eer.iloc[-1]
    rows = evaluate({"object": Sized(keep=4), "class": Sized}).eer.set_index("scheme")
    assert alone.settings == '{"noise": 0.0, "keep": 4}'
    assert rows.settings["class"] == '{"keep": 32}'
    assert "noise=0.0, keep=4" in evaluate([Sized(keep=4)])._repr_html_()
    assert alone.eer == rows.eer["object"] > rows.eer["class"]


@dataclass(frozen=True)
class Locking(Noisy):
    """Once it is fitted, it cannot be pickled."""

    lock: object = field(default=None, repr=False)

    def fit(self, background):
        return replace(self, lock=threading.Lock())


@pytest.mark.parametrize("scheme", [Locking(), Locking(lock=threading.Lock())])
def test_a_scheme_that_cannot_be_pickled_is_measured_in_this_process(monkeypatch, scheme):
    monkeypatch.setattr("faceveil.core.threads.WORTH_PROCESSES", 0)
    schemes = {"first": Unprotected(), "own": scheme, "last": Unprotected()}
    result = evaluate(schemes, repeats=2, attack_repeats=1)
    assert result.eer.groupby("repeat").eer.nunique().tolist() == [1, 1]
    assert worst(result).value.to_dict() == dict.fromkeys(schemes, 1)


def test_a_result_can_be_pickled_also_after_it_has_drawn_its_figures():
    result = evaluate(["gan_rp", Noisy()], shapes=2)
    result.figure("det")
    again = pickle.loads(pickle.dumps(result))
    pd.testing.assert_frame_equal(again.security, result.security)
    assert repr(again) == repr(result)


def faulty(**members):
    return type("Faulty", (Noisy,), members)()


def with_token(self, samples, rngs):
    return Noisy.enroll(self, samples, rngs) | {"token": np.arange(len(samples))[:, None]}


def test_a_secret_that_is_named_without_a_list_is_still_disclosed():
    scheme = faulty(exposes=exposing("code", secret="token"), enroll=with_token)
    assert worst(evaluate([scheme]), "full_disclosure").value.item() == 1


def test_a_distance_may_be_a_boolean_and_a_setting_a_numpy_number():
    deciding = faulty(fixed_threshold=0.5, distance=lambda self, *given: Noisy.distance(self, *given) > 0.7)
    result = evaluate([deciding, *map(Noisy, np.arange(1, 3)), "iom"], scheme_settings={"iom": {"m": np.int64(20)}})
    assert worst(result).index.tolist() == ["Faulty", "Noisy noise=1", "Noisy noise=2", "iom"]
    assert result.eer.set_index("scheme").fnmr["Faulty"] < 0.1


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ({"exposes": exposing("cdoe")}, "names 'cdoe', but its records hold"),
        ({"enroll": with_token}, "leaves out the field 'token'"),
        ({"exposes": {"database": {"code"}}}, "build it with exposing"),
        ({"fit": lambda self, background: None}, "fit returned NoneType"),
        ({"enroll": lambda self, samples, rngs: {"code": samples.mean((0, 1))}}, "first axis is people"),
        (
            {"enroll": lambda self, samples, rngs: {"code": np.random.default_rng().random((4, 32))}},
            "draw all randomness",
        ),
        ({"distance": lambda self, *given: Noisy.distance(self, *given).T}, "people x probes"),
        ({"distance": lambda self, *given: -Noisy.distance(self, *given)}, "negate it"),
        ({"choices": [{"nosie": 1}]}, "choices holds"),
        ({"attack": [Attack("mine", "database", len)]}, "name that list `attacks`"),
        ({"attacks": [Attack("mine", "database", lambda *given: np.full((20, 32), np.nan))]}, "returned NaN"),
        ({"attacks": [Attack("mine", "scores_only", lambda _, seen, *rest: seen["code"])]}, "does not see"),
        ({"attacks": [len]}, "wrap a function"),
        ({"attacks": [Attack("regression", "template_only", len)]}, "already meets an attack named"),
        ({"attacks": [Attack("mine", "database", lambda *given: np.zeros(32))]}, r"returned the shape \(32,\)"),
    ],
)
def test_a_faulty_scheme_or_attack_is_refused_with_its_cause(members, cause):
    with pytest.raises(FaceveilError, match=cause):
        evaluate([faulty(**members)])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: faceveil.evaluate(VALUES), "needs the person in each sample"),
        (lambda: faceveil.evaluate(VALUES, SUBJECTS[1:]), "239"),
        (lambda: evaluate("biohsh"), "did you mean 'biohash'"),
        (lambda: evaluate("biohash", repeat=2), "did you mean 'repeats'"),
        (lambda: evaluate([object()]), "lacks exposes"),
        (lambda: evaluate([Noisy(), Noisy()]), "would both be named"),
        (lambda: Attack("mine", "databse", len), "did you mean 'database'"),
        (lambda: faceveil.evaluate(faceveil.load("orl"), features="sface"), "photos at full size"),
    ],
)
def test_a_slip_in_the_call_is_named(call, cause):
    with pytest.raises(FaceveilError, match=cause):
        call()


@pytest.mark.slow
def test_photos_give_the_same_figures_by_their_path_and_by_load_and_pca_asks_for_cropped_ones(tmp_path):
    photos, options = test_data("lfw-photos"), {"schemes": "hetero", "repeats": 1, "picture_victims": 2}
    by_path = faceveil.evaluate(photos, features=["sface", "pca"], **options)
    by_load = faceveil.evaluate(faceveil.load(photos, features="sface"), **options)
    assert by_path.eer.query("features == 'sface'").eer.tolist()[0] == by_load.eer.eer[0] < 0.03
    page = by_path.report(tmp_path / "report.html").read_text()
    assert page.index("must be cropped to the face") < page.index("With the face alone")
    assert "Rebuilt pictures" in page


def test_booleans_are_bits_and_so_are_their_forgeries():
    tried = []

    def note(scheme, records, knowledge, rng):
        tried.append(knowledge.space.nearest(rng.random((len(records["template"]), 32))))
        return tried[-1]

    options = {"schemes": "biohash", "repeats": 1, "attacks": [Attack("note", "database", note)]}
    for enroll_samples, size in ((1, 4), (3, 8)):  # the mean of three bits takes two
        result = faceveil.evaluate(VALUES > 0, SUBJECTS, enroll_samples=enroll_samples, **options)
        assert result.eer.record_bytes[0] == size
    assert len(np.unique(tried[0])) == 2
    with pytest.raises(FaceveilError, match="needs real features"):
        faceveil.evaluate(VALUES > 0, SUBJECTS, schemes="lock")


def test_the_background_may_be_arrays_and_the_subjects_a_column(tmp_path):
    values, people = synthetic(30, 6, 32, seed=1)
    np.savez(tmp_path / "others.npz", embeddings=values, subjects=people + 100)
    from_file = evaluate([Noisy()], background=tmp_path / "others.npz").eer
    frame = pd.DataFrame(VALUES).assign(subject=SUBJECTS)
    options = {"schemes": [Noisy()], "repeats": 1, "background": (values, people + 100)}
    pd.testing.assert_frame_equal(faceveil.evaluate(frame, **options).eer, from_file)
    assert from_file.genuines[0] == 40 * 3
    mirrored = (faceveil.load("orl").values[:20, :, ::-1], np.repeat(["a", "b"], 10))
    with pytest.raises(FaceveilError, match="photos at full size"):
        faceveil.evaluate("orl", features="sface", background=mirrored)
