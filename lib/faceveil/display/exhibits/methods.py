"""A paragraph on how this very run was measured, for a paper's section on methods, and the works that it cites."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.resources import files
from typing import TYPE_CHECKING

from faceveil.attacks.guessing import LOG2_BUDGET
from faceveil.attacks.outcome import CHANCE, WORST_CASE
from faceveil.benchmark.pictures import PICTURE
from faceveil.core.intervals import DRAWS
from faceveil.core.version import versions
from faceveil.data import Samples, load_samples
from faceveil.data.sources import EMBEDDED
from faceveil.display.exhibits import Exhibit
from faceveil.display.exhibits.attacks import forgery_threshold, who_was_attacked
from faceveil.display.exhibits.sizes import setting, sizing_caveat, sizing_rule
from faceveil.display.tables import latex_text
from faceveil.display.units import target
from faceveil.display.words import attack_title, counted, features_in_sentence, full_title, listed

if TYPE_CHECKING:
    from faceveil.result import Result

# The keys in references.bib of the works behind each feature type and each attack
SOURCES = {
    "pca": ("turk1991",),
    "binary": ("hamouda2016",),
    "sface": ("zhong2021", "wu2023"),
    "dlib": ("king2009",),
    "hill_climbing": ("adler2003",),
    "several_records": ("scheirer2007",),
    "guessing": ("au2001",),
}
PROTOCOLS = {
    "paper": "Features and schemes were fitted on the enrollment samples of the evaluated people, and on no probe.",
    "disjoint": "Features and schemes were fitted on background people, none of whom were evaluated.",
}
# While the paragraph is put together, a citation stands between these two, which no user's text holds.
CITATION = "\ue000{}\ue001"
CITATIONS = re.compile("\ue000(.*?)\ue001")


@dataclass(eq=False)
class Methods(Exhibit):
    """The paragraph, as plain `text` and as `latex`, with the `bibtex` of the works that it cites."""

    paragraph: str

    @property
    def text(self) -> str:
        return CITATIONS.sub(r" [\1]", self.paragraph)

    @property
    def latex(self) -> str:
        return CITATIONS.sub(r"~\\cite{\1}", latex_text(self.paragraph)) + "\n"

    @property
    def bibtex(self) -> str:
        cited = ",".join(CITATIONS.findall(self.paragraph)).split(",")
        entries = files("faceveil.display").joinpath("references.bib").read_text().strip().split("\n\n")
        return "\n\n".join(entry for entry in entries if re.split("[{,]", entry)[1] in cited) + "\n"

    def files(self) -> dict[str, bytes]:
        return {"methods.tex": self.latex.encode(), "references.bib": self.bibtex.encode()}

    def __repr__(self) -> str:
        return self.text


def methods(result: Result) -> Iterator[Methods]:
    yield Methods(" ".join([_data(result), _schemes(result), _rates(result), _attacks(result)]))


def uses_orl(samples: Samples) -> bool:
    """Return whether any photo is one of ORL's, which may also be the background or a part of the user's data."""
    if samples.is_embedded_orl:
        return True
    digests = {digest for trait in samples.of_each_trait if trait.are_photos for digest in trait.used["digest"]}
    return bool(digests) and not digests.isdisjoint(load_samples(EMBEDDED).used["digest"])


def _cite(*keys: str) -> str:
    return CITATION.format(",".join(keys)) if keys else ""


def _data(result: Result) -> str:
    """Return the sentences about the data, the features and the splits."""
    study = result.study
    samples = study.samples
    name = study.params.title or ("the ORL database" if samples.is_embedded_orl else "our data")
    if uses_orl(samples):
        name += ("" if samples.is_embedded_orl else ", which includes photos from ORL") + _cite("samaria1994")
    kinds = [
        f"{features_in_sentence(features)}{_cite(*SOURCES.get(study.kinds.get(features, ''), ()))} of length {length}"
        for features, length in study.lengths.items()
    ]
    fusion = ""
    if study.fused:
        fusion = (
            "The traits were centred, scaled and joined, with weights from Fisher's discriminant on fitted samples. "
        )
    if study.params.pair_people:
        fusion += "They came from different people, who were paired at random. "
    return (
        f"We used faceveil {versions()['faceveil']} with the seed {study.params.seed}, on {len(samples.people):,} "
        f"samples of {samples.people.max() + 1:,} people from {name}. The features were {listed(kinds)}. {fusion}"
        f"{PROTOCOLS[study.protocol.name]} We measured {counted(study.protocol.repeats, 'split')}, in which "
        f"{len(study.bare_splits[0].evaluation):,} people enrolled from "
        f"{counted(study.protocol.enroll_samples, 'sample')} each."
    )


def _schemes(result: Result) -> str:
    """Return the sentences that name each scheme with its size, and say how the sizes were chosen."""
    text = ""
    for features in result.study.features:
        names = []
        for scheme in result.schemes:
            configuration = scheme.configuration
            if configuration.features == features:
                sources = () if configuration.is_users else configuration.scheme.sources
                chosen = setting(scheme)
                names.append(full_title(configuration) + _cite(*sources) + (f" ({chosen})" if chosen else ""))
        if names:
            text += f"On {features_in_sentence(features)} we measured {listed(names)}. "
    text += "The built-in schemes are faceveil's own implementations, and not their authors' code."

    return text + (sizing_caveat(result.schemes) or f" {sizing_rule(result.schemes[0])} every scheme.")


def _rates(result: Result) -> str:
    """Return the sentences about thresholds, comparisons and intervals."""
    first = result.recognitions[0]
    fmr = target(result.study.params.fmr)
    text = f"Thresholds were set for an FMR of {fmr} within the samples that were fitted on. "
    if unset := first.rows().threshold.isna().sum():
        text += f"In {counted(unset, 'split')} those were too few, so there is no FNMR or FMR at such a threshold. "
    text += (
        f"A split had on average {first.mean('genuines'):,.0f} genuine and {first.mean('impostors'):,.0f} impostor "
        f"comparisons. The 95% intervals resample people {DRAWS} times, and allow for rare errors{_cite('fay1997')}."
    )
    if any(len(scheme.scenarios) > 1 for scheme in result.schemes):
        text += " Where a scheme has a token, every impostor had the victim's."
    if result.study.pairs is not None:
        text += f" The pairs were scored in folds, as for LFW{_cite('huang2007')}."
    return text


def _attacks(result: Result) -> str:
    """Return the sentences that name the attacks that were run, and say how they were judged."""
    text = who_was_attacked(result)
    if not result.was_attacked:
        return text
    findings = result.security
    attacks = findings[findings.metric == "attack_success"].attack.unique()
    names = [attack_title(name) + _cite(*SOURCES.get(name, ())) for name in attacks if name not in (CHANCE, WORST_CASE)]
    text += (
        f" Where they suited a scheme, the attacks were {listed(names)}. We report each threat's worst case, in which "
        f"each victim meets the attack that does best against them. {forgery_threshold(result)}"
    )
    if PICTURE in attacks:
        text += (
            f" For up to {result.study.params.picture_victims} victims, we rebuilt pictures from eigenfaces of ORL"
            f"{_cite('samaria1994')} by gradient descent, and presented them like photos."
        )
    if (findings.basis == "estimated").any():
        text += f" The cost of guessing was estimated, and a record counts as opened within 2^{LOG2_BUDGET} guesses."
    if (findings.metric == "linkability").any():
        text += (
            f" We measured linkability by D-sys{_cite('gomezbarrero2018')} and by maximal "
            f"linkability{_cite('otroshi2023linkability')}, between records from different samples and keys."
        )
    return text
