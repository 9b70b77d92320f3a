"""Exhibits of the pictures that were rebuilt from stolen records, and of how often they are accepted."""

from functools import partial
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image

from faceveil.benchmark.pictures import PICTURE, REAL_PHOTO
from faceveil.benchmark.security import Security
from faceveil.core.arrays import Array, Arrays
from faceveil.data.images import fitted
from faceveil.display.exhibits import Exhibits, Figure, Table, Text
from faceveil.display.exhibits.attacks import VICTIMS_SHOWN, headline_attacks
from faceveil.display.exhibits.cells import naming
from faceveil.display.plots.faces import face_rows
from faceveil.display.tables import CHANCE, REAL, SHARE, TITLE
from faceveil.display.words import FACE_ALONE, THREATS, counted, features_in_sentence, needs, scheme_title

if TYPE_CHECKING:
    from faceveil.result import Result

HEADINGS = {
    "picture": "opens the stolen record",
    "picture_renewed": "opens the renewed record",
    "picture_other_model": "opens another model's system",
}
HEAD = np.s_[:, 11:-11]  # A figure leaves out the margin above and below a picture's face.


def picture_exhibits(result: Result) -> Exhibits:
    """Yield the table of the pictures' rates and a figure for each face model, or say why there are no pictures."""
    rebuilt: dict[str, list[Security]] = {}
    reasons = {}
    for security in headline_attacks(result):
        features = security.configuration.features
        if "picture_rows" in security.arrays:
            rebuilt.setdefault(features, []).append(security)
        elif "why_no_pictures" in security.arrays:
            reasons[features] = security.arrays["why_no_pictures"]
    for features, reason in reasons.items():
        yield Text(f"No picture was rebuilt from {features_in_sentence(features)}", f"The cause is that {reason}.")
    if rebuilt:
        yield _rates(result, [security for securities in rebuilt.values() for security in securities])
    for features, securities in rebuilt.items():
        caption = (
            f"These pictures were rebuilt from stolen records of {features_in_sentence(features)}, by a thief who had "
            "no photo of these people. Where a record hides the face, its picture shows someone else."
        )
        draw = partial(face_rows, _rows(result, securities))
        yield Figure(f"pictures-{features}", caption, draw, result.study.shows_faces)


def picture_sentence(security: Security) -> str:
    """Return the sentence that says what pictures from a stolen database achieve, or "" if none was rebuilt."""
    finding = security.find("attack_success", "database", "picture")
    if not finding.victims:
        return ""
    return (
        f" Pictures that are rebuilt from the database, and shown as photos, open {finding.value:.0%} of "
        f"{counted(finding.victims, 'record')}."
    )


def _rates(result: Result, securities: list[Security]) -> Table:
    rows = []
    for security in securities:
        for threat, title in THREATS.items():
            row = naming(security.configuration) | {"threat": threat, "threat" + TITLE: title}
            for target, heading in HEADINGS.items():
                finding = security.find("attack_success", threat, target)
                if finding.victims:
                    real_photo = security.find(REAL_PHOTO, threat, target, PICTURE).value
                    row |= {heading: finding.value, heading + CHANCE: finding.chance}
                    row[heading + REAL] = real_photo
            rows.append(row)
    victims = max(len(security.arrays["picture_rows"]) for security in securities)
    caption = (
        f"For {victims} victims of the first split, the best estimate from one record becomes an 8-bit picture. That "
        "picture is then detected, aligned and embedded like any photo, and comes with the victim's token if there is "
        "one. Chance is the rate of another victim's picture."
    )
    if any(HEADINGS["picture_other_model"] in row for row in rows):
        caption += " The other model's system protects nothing, and the thief never ran that model."
    else:
        caption += " The study has no second face model that can run here, on which to try the pictures."
    return Table("pictures", "Rebuilt pictures", caption, rows, dict.fromkeys(HEADINGS.values(), SHARE))


def _rows(result: Result, securities: list[Security]) -> Arrays:
    """Return labelled rows of the victims' photos, if there are any, and of what each scheme's records give back."""
    samples = result.study.samples.behind(securities[0].configuration.features)
    height, width = samples.values.shape[1:] if samples.are_photos else (144, 120)

    def framed(pictures: Array) -> Array:
        return np.array([fitted(Image.fromarray(each), (width, height)) for each in pictures[HEAD][:VICTIMS_SHOWN]])

    rows: Arrays = {}
    victims: Array = np.empty(0)
    for security in securities:
        title = scheme_title(security.configuration)
        if samples.are_photos and not np.array_equal(victims, security.arrays["picture_rows"]):
            victims = security.arrays["picture_rows"]
            label = f"The victims of {title}" if rows else "Enrolled: one photo of each person"
            rows[label] = samples.values[victims[:VICTIMS_SHOWN]]
        rows[f"{title}: rebuilt from the database"] = framed(security.arrays["pictures/database"])
        if needs(security.configuration.scheme) != FACE_ALONE:
            rows[f"{title}: rebuilt from the database and keys"] = framed(security.arrays["pictures/full_disclosure"])
    return rows
