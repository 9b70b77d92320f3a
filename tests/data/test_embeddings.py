import zipfile

import numpy as np
import pandas as pd
import pytest
import scipy.io
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError
from faceveil.data import embedding_tables, load_samples
from faceveil.data.account import describe_grouping
from support import synthetic

VECTORS = synthetic(3, 2, 12)[0]
SUBJECTS = ["007", "007", "7", "7", "NA", "NA"]


def read(folder, text, name="e.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load_samples(folder / name)


@given(
    marks=st.sampled_from([",.", ";.", ";,", "\t.", "\t,", ",,"]),
    bom=st.booleans(),
    newline=st.sampled_from(["\n", "\r\n"]),
    title=st.sampled_from(["", "Exported faces\n", "Exported faces\n\n"]),
    blank=st.booleans(),
    index=st.booleans(),
    file_column=st.booleans(),
    prefix=st.sampled_from(["", "e", "dim_", "Feature "]),
    subject_last=st.booleans(),
)
def test_a_table_as_people_save_it(
    tmp_path_factory, marks, bom, newline, title, blank, index, file_column, prefix, subject_last
):
    table = pd.DataFrame(VECTORS).add_prefix(prefix)
    table.insert(12 if subject_last else 0, "Subject", SUBJECTS)
    if file_column:
        table.insert(0, "file", range(100, 106))
    text = table.to_csv(sep=marks[0], decimal=marks[1], index=index)
    text = title + text.replace("\n", "\n" + f"{marks[0] * 3}\n" * blank, 2)
    samples = read(tmp_path_factory.mktemp("table"), "\ufeff" * bom + text.replace("\n", newline))
    assert samples.used["subject"].tolist() == SUBJECTS
    assert samples.people.tolist() == [0, 0, 1, 1, 2, 2]
    assert np.array_equal(samples.values, VECTORS)


@pytest.mark.parametrize(
    "written",
    [
        lambda vector: str(vector.tolist()),
        str,
        repr,
        lambda vector: str(list(vector)),
        lambda vector: str([vector.tolist()]),
        lambda vector: str(vector.tolist()).replace(".", ","),
    ],
)
def test_the_vector_in_one_cell(tmp_path, written):
    table = pd.DataFrame({"identity": SUBJECTS, "box": "[1, 2, 30, 40]", "embedding": map(written, VECTORS)})
    assert read(tmp_path, table.to_csv()).values == pytest.approx(VECTORS, abs=1e-7)


def test_unusable_rows_are_skipped_by_line(tmp_path):
    samples = read(tmp_path, "subject,e0,e1\na,1,2\na,nan,1\na,,1\nb,0,0\na,1,2\nb,1e99,1\nb,5,1\n")
    reasons = dict(zip(samples.listing["source"], samples.listing["reason"], strict=True))
    assert [line for line, reason in reasons.items() if "non-finite" in reason] == ["line 3", "line 4", "line 7"]
    assert (reasons["line 5"], reasons["line 6"]) == ("zero vector", "duplicate")
    assert samples.values.tolist() == [[1, 2], [5, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,e0,e1\na,1,2\nb,1\n", "line 3 has 2 cells"),
        ("subject,e0,e1\na,0,5,0,25\n", "line 2 has 5 cells"),
        ('subject,v\na,"[1, 2, 3]"\nb,"[1, 2]"\n', "line 3: the vector does not have 3 values"),
        ("subject,v\na,[0.1 0.2 ... 0.3]\n", "line 2: the vector is cut short"),
        ("subject,e0,e1\na,1,x\n", "line 2"),
        ("Title\n\nsubject,e0,e1\na,1,2\n\n \n,,,,\nb,3,x\nc,5,6\n", "line 8: 'x' is not a number"),
        ("Title\nsubject,e0,e1\na,1,2\n\nb,3\n", "line 5 has 2 cells"),
        ("subject,e0,e1\na,1,2\nsubject,e1,e0\nb,3,4\n", "line 3: this is a second header"),
        pytest.param(b"subject,e0,e1\n" + b"a,1,2\n" * 9999 + b"Zo\xeb,1,2\n", "not UTF-8", id="late cp1252"),
        ("subject,e0,e1\n,1,2\n", "line 2: the subject is empty"),
        ("subject;e0;e1\na;1.234,5;2\n", "both '.' and ','"),
        ("subject,role,e0,e1\na,gallery,1,2\n", "the role is 'gallery'"),
        ("name,label,e0,e1\na,b,1,2\n", "could be the subject"),
        ("subject,0,1,2\na,0,.5,.1\na,1,.2,.3\nb,2,.7,.1\n", "only counts the rows"),
        ("a,0.1,0.2\nb,0.3,0.4\n", "needs a header row"),
        ("subject,e0,e1\n", "no rows"),
        ("subject,e0,e1\n#N/A,.1,.9\n#N/A,.9,.1\nb,.5,.4\n", "line 2: '#N/A' is a spreadsheet's error"),
        ("subject,group,e0,e1\na,#NAME?,.1,.9\n", "line 2: .* is a spreadsheet's error"),
        ("subject,e0,e1\n1,.1,.9\n1.0,.9,.1\n", "line 3: '1.0' is also written"),
        ("subject;e0;e1\na;1.234;950\nb;120;45\n", "line 2: the point in '1.234' may group digits"),
        ('subject,e0,e1\n"a,.1,.9\nb,.9,.1\nc",.5,.4\n', "line 4: a quotation mark"),
        ("subject,group,0,1\na,F,.1,.9\ngroup,subject,0,1\nF,b,.9,.1\n", "line 3: this is a second header"),
        ("", "needs a header row"),
        ("subject,e0,e1\nZoë,1,2\n".encode("cp1252"), "not UTF-8"),
    ],
)
def test_an_ambiguous_table_is_refused_with_its_cause(tmp_path, text, cause):
    with pytest.raises(FaceveilError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize(
    ("arrays", "cause"),
    [
        ({"embeddings": VECTORS, "subjects": np.array(SUBJECTS, dtype=object)}, "pickles are never loaded"),
        ({"embeddings": VECTORS, "labels": SUBJECTS}, "needs the arrays"),
        ({"embeddings": VECTORS.T, "subjects": SUBJECTS}, "one row for each"),
        ({"embeddings": np.ones((6, 5000)), "subjects": SUBJECTS}, "limits are 2 to 4096"),
    ],
)
def test_a_bad_npz_is_refused_with_its_cause(tmp_path, arrays, cause):
    np.savez(tmp_path / "e.npz", **arrays)
    with pytest.raises(FaceveilError, match=cause):
        load_samples(tmp_path / "e.npz")


TABLE = pd.DataFrame(VECTORS).add_prefix("e").assign(subject=SUBJECTS)


@pytest.mark.parametrize("decimal", ".,")
def test_lines_and_values_are_right_across_blocks(tmp_path, monkeypatch, decimal):
    monkeypatch.setattr(embedding_tables, "CELL_BYTES", 10**6)
    samples = read(tmp_path, TABLE.to_csv(index=False, decimal=decimal).replace("\n", "\n \n"))
    assert samples.used["source"].tolist() == [f"line {line}" for line in range(3, 14, 2)]
    assert np.array_equal(samples.values, VECTORS)


@pytest.mark.parametrize("kind", ["csv", "parquet", "text.parquet"])
def test_a_row_without_a_vector_is_skipped_even_if_it_is_the_first(tmp_path, kind):
    vectors = [vector if kind == "parquet" else str(vector) for vector in VECTORS[1:].tolist()]
    table = pd.DataFrame({"subject": SUBJECTS, "embedding": [None, *vectors]})
    (table.to_csv if kind == "csv" else table.to_parquet)(tmp_path / f"e.{kind}")
    samples = load_samples(tmp_path / f"e.{kind}")
    assert np.array_equal(samples.values, VECTORS[1:])
    assert samples.listing["reason"][0] == "missing or non-finite value"


def test_a_cell_array_of_vectors_gets_its_cure(tmp_path):
    cells = np.empty((6, 1), object)
    cells[:, 0] = list(VECTORS)
    scipy.io.savemat(tmp_path / "e.mat", {"embeddings": cells, "subjects": SUBJECTS})
    with pytest.raises(FaceveilError, match="cell2mat"):
        load_samples(tmp_path / "e.mat")


def test_a_repeated_header_is_no_person(tmp_path):
    samples = read(tmp_path, TABLE[:3].to_csv() + "\ufeff" + TABLE[3:].to_csv())
    assert samples.subjects.tolist() == SUBJECTS
    assert samples.listing["source"][samples.listing["reason"] != ""].tolist() == ["line 5"]


@pytest.mark.parametrize(("name", "summary"), [("Average", np.mean), ("TOTAL:", np.std), ("Mittelwert", np.mean)])
def test_a_summary_row_is_no_person(tmp_path, name, summary):
    vectors, people = synthetic(4, 3, 12)
    table = pd.DataFrame([*vectors, -vectors[0], summary([*vectors, -vectors[0]], axis=0)])
    samples = read(tmp_path, table.assign(subject=[*people, "Max", name]).to_csv())
    assert set(samples.subjects) == {"0", "1", "2", "3", "Max"}
    assert "1 (a repeated header or a summary row)" in describe_grouping(samples)


@pytest.mark.parametrize("name", ["Mittelwert", "StdDev", "a Average", "A Ergebnis", "Grand Average"])
def test_a_summary_row_is_known_by_its_name_in_any_place(tmp_path, name):
    samples = read(tmp_path, f"subject,e0,e1\na,.1,.9\n{name},.3,.3\nKim Sum,.9,.1\n")
    assert samples.subjects.tolist() == ["a", "Kim Sum"]


def test_spellings_of_a_name_are_one_person(tmp_path):
    names = ["Zoë\xa0Lee", "zoe\u0308 lee", "Zoë Lee", "Zoë Lee", " o'bo", "O’BO"]
    assert read(tmp_path, TABLE.assign(subject=names).to_csv()).subjects.tolist() == ["Zoë Lee"] * 4 + ["o'bo"] * 2


def test_a_background_person_is_known_in_another_case(tmp_path):
    np.savez(tmp_path / "data.npz", embeddings=VECTORS[:2], subjects=["Ann", "Bo"])
    np.savez(tmp_path / "some.npz", embeddings=VECTORS[2:4], subjects=["ann", "cy"])
    np.savez(tmp_path / "all.npz", embeddings=VECTORS[2:4], subjects=["ann", "BO"])
    assert load_samples(tmp_path / "data.npz", tmp_path / "some.npz").subjects.tolist() == ["Ann", "Bo", "cy"]
    with pytest.raises(FaceveilError, match="namesake"):
        load_samples(tmp_path / "data.npz", tmp_path / "all.npz")


def test_a_missing_subject_is_no_person(tmp_path):
    np.savez(tmp_path / "e.npz", embeddings=VECTORS[:, None], subjects=[1, 1, np.nan, 2, 2, np.nan])
    samples = load_samples(tmp_path / "e.npz")
    assert samples.subjects.tolist() == list("1122")
    assert np.array_equal(samples.values, VECTORS[[0, 1, 3, 4]])


@pytest.mark.parametrize("kind", ["npz", "mat", "csv", "parquet", "lists.parquet"])
def test_every_format_gives_the_same_samples_and_lists_what_it_ignores(tmp_path, kind):
    labels = {"subjects": SUBJECTS, "roles": ["enroll", "Probe"] * 3, "groups": list("xxxxyy"), "files": list("abcdef")}
    labels["age"], path = [30] * 6, tmp_path / f"e.{kind}"
    if kind == "npz":
        np.savez(path, embeddings=VECTORS, **labels)
    elif kind == "mat":
        scipy.io.savemat(path, labels | {"embeddings": VECTORS, "files": np.array(labels["files"], object)})
    else:
        table = pd.DataFrame({"v": list(VECTORS)}) if "lists" in kind else pd.DataFrame(VECTORS).add_prefix("e")
        getattr(table.assign(**labels), "to_csv" if kind == "csv" else "to_parquet")(path)
    samples = load_samples(path)
    assert np.array_equal(samples.values, VECTORS)
    assert samples.subjects.tolist() == SUBJECTS
    assert samples.used["role"].tolist() == ["enroll", "probe"] * 3
    assert ("".join(samples.groups), "".join(samples.files)) == ("xxxxyy", "abcdef")
    assert describe_grouping(samples).endswith(("Ignored: array 'age'.", "Ignored: column 'age'."))


@pytest.mark.parametrize(("name", "cure"), [("e.pt", "numpy.savez"), ("e.npy", "numpy.savez"), ("e.XLSX", "CSV UTF-8")])
def test_a_known_kind_that_is_not_read_gets_its_cure(tmp_path, name, cure):
    with pytest.raises(FaceveilError, match=cure):
        read(tmp_path, b"PK\3\4", name)


@pytest.mark.parametrize("kind", ["npz", "mat", "parquet"])
def test_a_damaged_file_is_named(tmp_path, kind):
    path, arrays = tmp_path / f"e.{kind}", {"embeddings": VECTORS, "subjects": SUBJECTS}
    writers = {
        "npz": lambda: np.savez_compressed(path, **arrays),
        "mat": lambda: scipy.io.savemat(path, arrays, do_compression=True),
        "parquet": lambda: TABLE.to_parquet(path),
    }
    writers[kind]()
    whole = path.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:140] + b"\xff" * 80 + whole[220:]):
        with pytest.raises(FaceveilError, match=f"e.{kind}"):
            read(tmp_path, damaged, path.name)


def test_photos_saved_as_embeddings_are_refused_from_the_header(tmp_path):
    with zipfile.ZipFile(tmp_path / "e.npz", "w") as archive:
        with archive.open("embeddings.npy", "w") as file:
            np.lib.format.write_array_header_1_0(file, {"descr": "|u1", "fortran_order": False, "shape": (6, 10**7)})
        with archive.open("subjects.npy", "w") as file:
            np.save(file, SUBJECTS)
    with pytest.raises(FaceveilError, match="limits are 2 to 4096"):
        load_samples(tmp_path / "e.npz")
