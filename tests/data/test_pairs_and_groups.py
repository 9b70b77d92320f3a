import numpy as np
import pytest

from faceveil import FaceveilError
from faceveil.data import load_samples, samples_from_arrays
from faceveil.data.account import describe_grouping, describe_samples
from faceveil.data.groups import read_groups
from faceveil.data.pairs import read_pairs
from support import encoded, synthetic, test_data, write_files


def six_photos(file):
    """Three photos each of ann and bo. The second of ann has no face, and the third of bo repeats his first."""
    vectors = synthetic(2, 3)[0]
    vectors[1], vectors[5] = np.nan, vectors[3]
    files = [file.format(name=name, shot=shot) for name in ("ann", "bo") for shot in (1, 2, 3)]
    return samples_from_arrays(vectors, ["ann"] * 3 + ["bo"] * 3, files=files)


@pytest.fixture
def samples():
    return six_photos("faces/{name}/{shot}.jpg")


def written(folder, text):
    (folder / "table.csv").write_text(text)
    return folder / "table.csv"


def test_lfw_format_with_a_failed_photo_and_a_copy(tmp_path):
    samples = six_photos("{name}_000{shot}.jpg")
    pairs = read_pairs(written(tmp_path, "2\t1\nann\t1\t3\nann\t2\tbo\t2\nbo 2 3\nann 1 bo 1\n"), samples)
    assert np.array(pairs).T.tolist() == [[0, 1, True, 0], [-1, 3, False, 0], [3, 2, True, 1], [0, 2, False, 1]]


def test_lfw_format_against_a_folder(tmp_path, orl):
    names = ["A_Li/A_Li_0001.jpg", "A_Li/A_Li_0002.jpg", "B_Wu/B_Wu_0001.jpg"]
    write_files(tmp_path / "lfw", {name: encoded(orl.values[5 * row]) for row, name in enumerate(names)})
    pairs = read_pairs(written(tmp_path, "2 1\n" + "A_Li 1 2\nA_Li 2 B_Wu 1\n" * 2), load_samples(tmp_path / "lfw"))
    assert (pairs.first.tolist(), pairs.second.tolist()) == ([0, 1, 0, 1], [1, 2, 1, 2])


@pytest.mark.parametrize("header", ["", "file,file,same\n", "Trial 3\nImage A, Image B, Same\n"])
@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_table_gets_ten_folds_that_each_hold_both_kinds(tmp_path, samples, header, delimiter):
    text = header + "ann/1.jpg,C:\\x\\faces\\ann\\3.jpg,TRUE\n" * 10 + "faces/ann/1.jpg,bo/2,0\n" * 25
    pairs = read_pairs(written(tmp_path, text.replace(",", delimiter)), samples)
    assert pairs.second.tolist() == [1] * 10 + [3] * 25
    assert set(pairs.fold[pairs.same]) == set(pairs.fold[~pairs.same]) == set(range(10))


@pytest.mark.parametrize(
    ("header", "form"),
    [
        ("", "{0} {1} {2}"),
        ("", "{2} {0} {1}"),
        ("img1,img2,label\n", "{0},{1},{2}"),
        ("", "{0} {3}\n{1} {3}"),
        ("", "{0},{1},{4}"),
    ],
    ids=["spaces", "VoxCeleb", "label", "CALFW", "words"],
)
def test_the_layouts_of_other_lists_are_read(tmp_path, samples, header, form):
    rows = [("ann/1.jpg", "ann/3.jpg", 1, 7, "same"), ("ann/3.jpg", "bo/1.jpg", 0, 0, "different")] * 10
    pairs = read_pairs(written(tmp_path, header + "\n".join(form.format(*row) for row in rows)), samples)
    assert np.array(pairs[:3]).T.tolist() == [[0, 1, True], [1, 2, False]] * 10


def test_a_fold_is_a_number_however_it_is_written(tmp_path, samples):
    text = "file1,file2,same,fold\nann/1,bo/1,0,2\n" + "".join(f"ann/1,ann/3,1,{fold}\n" for fold in ("1", "01", "1.0"))
    assert read_pairs(written(tmp_path, text), samples).fold.tolist() == [1, 0, 0, 0]


def test_a_note_may_hold_a_line_break_and_a_group_may_be_called_subject(tmp_path):
    text = 'subject,group,note\n01,Subject,"two\nlines"\n1,Control,\n'
    assert read_groups(written(tmp_path, text)) == {"01": "Subject", "1": "Control"}


def test_a_table_may_give_its_folds(tmp_path, samples):
    text = ",fold,file2,file1,same\n0,10,ann/3,ann/1,1\n1,2,bo/1,ann/1,0\n"
    pairs = read_pairs(written(tmp_path, text), samples)
    assert (pairs.first.tolist(), pairs.fold.tolist()) == ([0, 0], [1, 0])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,file,same\nann/1.jpg,ann/3.jpg,1\nann/1.jpg,cy/1.jpg,0\n", "line 3: the data has no photo 'cy/1.jpg'"),
        ("1 1\nann 1 3\nann 1 bo 4\n", "line 2: the data has no photo 'ann_0001'"),
        ("file,file,same\n1.jpg,2.jpg,1\n", "line 2: several photos"),
        ("file,file,same\nann/1,ann/3,maybe\n", "line 2: 'maybe' is no label"),
        ("file,file,same\nann/1,ann/3\n", "line 2 has 2 cells"),
        ("file,file,same\nann/1,ann/3,1\n", "too few pairs"),
        ("ann/1,ann/3,1\nann/1,bo/1,1\n", "line 2: the label contradicts the data.*'ann' and 'bo'"),
        ("ann/1,ann/3,0\n", "line 1: the label contradicts"),
        ("ann/1,faces/ann/1.jpg,1\n", "line 1 pairs a photo with itself"),
        ("ann/1 1\nann/3 1\nann/1 1\nbo/1 0\n", "line 3: a pair takes two lines"),
        ("ann/1 1\nann/3 1\nann/1 0\n", "line 3: a pair takes two lines"),
        ("10 300\nann 1 3\n", "promises 6000"),
        ("1 1\nann 1 3\nann bo\n", "line 3 is neither"),
        ("file,file,same\n", "no pairs"),
        ("file,file,same,fold\nann/1,ann/3,1,1\nann/1,bo/1,0,#REF!\n", "line 3: '#REF!' is a spreadsheet's error"),
        ("", "neither"),
    ],
)
def test_a_bad_list_of_pairs_is_refused_with_its_cause(tmp_path, samples, text, cause):
    with pytest.raises(FaceveilError, match=cause):
        read_pairs(written(tmp_path, text), samples)


def test_the_standard_pairs_of_lfw():
    samples = load_samples(test_data("lfw-dlib.npz"))
    first, second, same, fold = read_pairs(test_data("lfw-pairs.txt"), samples)
    usable = (first >= 0) & (second >= 0)
    assert np.bincount(fold[same]).tolist() == np.bincount(fold[~same]).tolist() == [300] * 10
    assert np.array_equal((samples.people[first] == samples.people[second])[usable], same[usable])
    assert 0.99 < usable.mean() < 1


def test_groups_follow_people_however_their_names_are_spelt(tmp_path, samples):
    groups = read_groups(written(tmp_path, "\ufeffGroup;Subject\nNA;ANN\n;bo\nNA;007\n"))
    assert groups == {"ANN": "NA", "007": "NA"}
    assert samples.with_groups(groups).groups.tolist() == ["NA", "NA", "", ""]


def test_names_that_match_nobody_and_people_in_no_group_are_counted(tmp_path):
    samples = samples_from_arrays(np.eye(3), ["01", "02", "10"])
    groups = read_groups(written(tmp_path, "subject,group\n1,a\n2,a\n10,b\n"))
    samples = samples.with_groups(groups).with_groups(groups)
    for text in (describe_grouping(samples), describe_samples(samples, np.ones(3, bool))):
        assert "2 (a name in the groups that matches nobody in the data)" in text
        assert "In no group: 2 people." in text
    assert "Failures to enroll, for too few samples: 0 " in text


def test_a_group_may_be_called_none(tmp_path, samples):
    groups = read_groups(written(tmp_path, "subject,group\nann,None\nbo,Glasses\n"))
    assert samples.with_groups(groups).groups.tolist() == ["None", "None", "Glasses", "Glasses"]
    assert samples.with_groups({"ann": None, "bo": "x"}).groups.tolist() == ["", "", "x", "x"]


def test_a_person_has_one_group():
    assert samples_from_arrays(np.eye(3), list("aab"), groups=["x", None, "y"]).groups.tolist() == list("xxy")
    with pytest.raises(FaceveilError, match="row 1 puts its person in a second group, 'bare'"):
        samples_from_arrays(np.eye(3), list("aab"), groups=["masked", "bare", "masked"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,group\nann,x\nAnn,y\n", "line 3: 'Ann' is in two groups"),
        ("subject,group\n,x\n,y\n", "puts nobody in a group"),
        ("subject,group\nann,x\nbo,#DIV/0!\n", "line 3: '#DIV/0!' is a spreadsheet's error"),
        ("subject,group\nann,x\n#NV,y\n", "line 3: '#NV' is a spreadsheet's error"),
        ("subject;group\nann;1\nbo;1,0\n", "line 3: '1,0' is also written"),
        ('subject,group\nann,"F\nbo,M\ncy,F"\n', "line 4: a quotation mark"),
        ("subject,group\nann,F\ngroup,subject\nF,bo\n", "line 3: this is a second header"),
        ("ann,x\n", "needs a header row"),
        ("subject,group\nLee, Ann,x\n", "line 2 has 3 cells"),
        ("subject,group\ncy,x\n", "name nobody in the data"),
    ],
)
def test_bad_groups_are_refused_with_their_cause(tmp_path, samples, text, cause):
    with pytest.raises(FaceveilError, match=cause):
        samples.with_groups(read_groups(written(tmp_path, text)))
