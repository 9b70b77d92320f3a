"""A broken scheme never earns a tick in the report."""

from dataclasses import dataclass

import numpy as np
import pytest

import faceveil
from faceveil import Attack, FaceveilError
from faceveil.core.arrays import orthonormal, seeded
from faceveil.display.catalogue import exhibits
from faceveil.schemes import exposing
from faceveil.schemes.biohash import BioHash
from faceveil.schemes.token import TokenScheme
from support import code_blocks, synthetic

VALUES, SUBJECTS = synthetic(200, 8, 32, noise=0.3)


def evaluate(scheme, values=VALUES, **options):
    return faceveil.evaluate(values, SUBJECTS, schemes=scheme, repeats=1, fmr=0.01, progress=False, **options)


def verdict(result):
    (answer,) = exhibits(result, "answer")
    return answer.cards[-1]


@dataclass(frozen=True)
class Salted:
    """Adds a secret salt to the face."""

    exposes = exposing("template", secret=["salt"])
    fixed_threshold = None

    def fit(self, background):
        return self

    def enroll(self, samples, rngs):
        salts = np.array([100 * rng.standard_normal(samples.shape[-1]) for rng in rngs])
        return {"template": samples.mean(1) + salts, "salt": salts}

    def distance(self, records, probes, tokens=None):
        return np.linalg.norm((records["template"] - records["salt"])[:, None] - probes, axis=-1)


def test_a_secret_has_a_holder_and_the_scheme_is_ranked_in_that_class():
    class Held(Salted):
        key_holder = True

    with pytest.raises(FaceveilError, match="does not say who holds its secret 'salt'"):
        evaluate(Salted())
    assert "holds a key" in verdict(evaluate(Held())).question


class SwappedFields(Salted):
    exposes = exposing("token", secret=["template"])


class SwappedValues(Salted):
    exposes = exposing("template", secret=["token"])

    def enroll(self, samples, rngs):
        return dict(zip(("token", "template"), super().enroll(samples, rngs).values(), strict=True))

    def distance(self, records, probes, tokens=None):
        return super().distance({"template": records["token"], "salt": records["template"]}, probes)


@pytest.mark.parametrize(("scheme", "cause"), [(SwappedFields, "who holds"), (SwappedValues, "depends on the face")])
def test_a_token_that_is_swapped_with_the_template_is_noticed(scheme, cause):
    with pytest.raises(FaceveilError, match=cause):
        evaluate(scheme())


def docs_shuffle():
    namespace = {}
    exec("\n".join(code_blocks("docs/own-scheme.md")[:2]), namespace)
    return namespace["Shuffle"]()


class Rotated(TokenScheme):
    def draw(self, length, rng):
        return [orthonormal(length, length, rng)]

    def transform(self, key, vectors):
        return vectors @ key[0]


class Phased(TokenScheme):
    def draw(self, length, rng):
        return [np.r_[1, np.exp(2j * np.pi * rng.random(length // 2 - 1)), 1]]

    def transform(self, key, vectors):
        return np.fft.irfft(np.fft.rfft(vectors) * key[0])


@pytest.mark.parametrize(
    ("make", "linker"), [(docs_shuffle, "sorted_values"), (Rotated, "whole_length"), (Phased, "spectra")]
)
def test_what_a_key_leaves_alone_links_the_records(make, linker):
    lengths = seeded("lengths").uniform(1, 3, 200)[SUBJECTS, None]  # each person's vectors have a length of their own
    result = evaluate(make(), VALUES * lengths, scale_features=False)
    row = result.security.query(f"attack == '{linker}' and metric == 'linkability' and threat == 'database'").iloc[0]
    assert row.value > row.chance + 0.2
    assert verdict(result).tone == "bad"


def blind(scheme, records, knowledge, rng):
    return knowledge.faces[: len(records["template"])]


def test_a_users_scheme_earns_no_tick_by_attacks_of_its_own_and_its_row_says_which_threats_they_left_out():
    class Mine(BioHash): ...

    assert verdict(evaluate(BioHash())).tone == "good"
    for threat, label in (
        ("full_disclosure", "its parent's and yours; generic only with the database or the scores"),
        ("database", "its parent's and yours; generic only with the scores"),
    ):
        result = evaluate(Mine(), attacks=[Attack("blind", threat, blind)])
        assert verdict(result).tone == "open"
        assert result.table().frame.attacks.item() == label
        assert ("only generic attacks" in verdict(result).text) == (threat != "database")


def test_a_users_scheme_has_no_green_cell_even_under_the_name_of_a_built_in_one():
    class Mine(BioHash): ...

    def cell_colours(result):
        return {text.get_color() for text in result.figure().axes[0].texts}

    Mine.__name__ = BioHash.__name__
    Mine.__module__ = BioHash.__module__
    result = evaluate(Mine())
    assert verdict(result).tone == "open"
    assert cell_colours(evaluate(BioHash())) - cell_colours(result) == {"#1a6b3c"}  # the green
