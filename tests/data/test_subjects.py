import re

import pytest

from faceveil import FaceveilError
from faceveil.data.subjects import subjects_of

NAMES = ["ann", "bo", "cy", "di", "ed", "flo"]
TEAMS = ["staff", "guest"]
POSES = ["frontal", "left", "right", "smile"]
PLACES = ["lab", "street", "hall", "roof"]


def paths(layout):
    """Four photos each of six people."""
    return [
        layout.format(
            name=NAMES[person],
            id=person + 1,
            team=TEAMS[person % 2],
            shot=shot + 1,
            half=shot // 2 + 1,
            serial=4 * person + shot,
            pose=POSES[shot],
            place=PLACES[shot],
            site=PLACES[shot // 2],
        )
        for person in range(6)
        for shot in range(4)
    ]


def are_the_six_people(subjects):
    return len(set(subjects)) == 6 and subjects == [name for name in subjects[::4] for _ in range(4)]


@pytest.mark.parametrize(
    "layout",
    [
        "{name}{shot}.png",
        "{name} ({shot}).jpg",
        "{name}_{pose}.jpg",
        "{name}.{pose}",
        "{name}_{serial:04}.jp2",
        "{name}_{place}_{shot}.jpg",
        "faces/{name}_lee_{shot}.jpg",
        "s{id}_{shot}.pgm",
        "{id:03}_{pose}.jpg",
        "IMG_{serial}_{name}.jpg",
        "day{shot}/{name}_{shot}.png",
        "2024-05-0{shot}/{name}.png",
        "{name}/{shot}.png",
        "{name}/IMG_{serial}.jpg",
        "{name}/{pose}.jpg",
        "{name}/{place}_{shot}.jpg",
        "{name}/{name}_{site}_{shot}.jpg",
        "n{id}/{half:04}_{shot:02}.jpg",
        "test{id}/{serial}.jpg",
    ],
)
def test_a_clear_layout_gives_the_right_people(layout):
    assert are_the_six_people(subjects_of(paths(layout), None))


@pytest.mark.parametrize(
    "layout",
    [
        "{team}_{id:02}_{shot}.png",
        "faces/{team}_{id:02}_{shot}.png",
        "{id:05}_94{id:02}{half:02}_{pose}.png",
        "{name}_{half}_{shot}.png",
        "{name}_{site}_{shot}.png",
        "{shot}_{name}.png",
        "day{half}_{name}_{shot}.png",
        "session{shot}/{id}.png",
        "{place}/{name}_{shot}.png",
        "{team}/{name}_{shot}.png",
        "{name}/day{half}/{shot}.png",
        "day{half}/{name}/{shot}.png",
    ],
)
def test_an_unclear_layout_is_refused_with_a_pattern_that_reads_it_rightly(layout):
    with pytest.raises(FaceveilError, match="unclear") as refusal:
        subjects_of(paths(layout), None)
    patterns = re.findall(r"'(\S.*?)' for \d", str(refusal.value))
    assert any(are_the_six_people(subjects_of(paths(layout), pattern)) for pattern in patterns)


@pytest.mark.parametrize(
    ("names", "subjects"),
    [
        ("ann_01.jpg ann_02.jpg bo_01.jpg", "ann ann bo"),
        ("subject01.happy subject01.sad subject02.sad", "subject01 subject01 subject02"),
        ("Ann_Lee_0001.jpg Ann_Lee_0002.jpg Ann_Wu_0001.jpg", "Ann_Lee Ann_Lee Ann_Wu"),
        ("A_Li_1.jpg A_Li_2.jpg A_Wu_1.jpg B_Wu_1.jpg B_Wu_2.jpg C_Ng_1.jpg", "A_Li A_Li A_Wu B_Wu B_Wu C_Ng"),
        ("person_7_1.png person_7_2.png person_8_1.png", "person_7 person_7 person_8"),
        ("007_1.png 007_2.png 7_1.png", "007 007 7"),
        ("a_1.png a_1.jpg a_2.png a_2.jpg b_1.png b_1.jpg b_2.png b_2.jpg", "a a a a b b b b"),
    ],
)
def test_a_flat_folder_is_grouped_by_name(names, subjects):
    assert subjects_of(names.split(), None) == subjects.split()


@pytest.mark.parametrize(
    "layout",
    [
        "IMG_2024010{shot}_10{id}.jpg",
        "IMG-2024010{shot}-WA{serial}.jpg",
        "2024-01-0{shot} 10.3{id}.jpg",
        "2024-01-0{shot}/IMG_{serial}.jpg",
        "day{shot}/IMG_{serial}.jpg",
    ],
)
def test_days_are_no_people(layout):
    with pytest.raises(FaceveilError, match=r"when each photo was taken|unclear"):
        subjects_of(paths(layout), None)


def test_a_pattern_names_the_person():
    assert subjects_of(["day1/x-ann.png", "day2/y-ann.png", "logo.png"], r"-(\w+)\.") == ["ann", "ann", ""]


@pytest.mark.parametrize(
    ("names", "pattern"),
    [
        ("IMG_1.jpg IMG_2.jpg IMG_3.jpg", None),
        ("a_sad_1.png a_sad_2.png a_glad_1.png b_sad_1.png b_glad_1.png", None),
        ("a/1.png b/1.png b/old/2.png", None),
        ("a_1.png b_1.png", "("),
        ("a_1.png b_1.png", "a"),
        ("a_1.png b_1.png", "(x)"),
    ],
)
def test_names_that_make_no_people_are_refused(names, pattern):
    with pytest.raises(FaceveilError, match="subject_pattern"):
        subjects_of(names.split(), pattern)
