import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from faceveil import FaceveilError
from support import load, synthetic

VECTORS = synthetic(3, 2, 12)[0]
SUBJECTS = ["007", "007", "7", "7", "NA", "NA"]


def read(folder, text, name="e.csv"):
    (folder / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return load(folder / name)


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
    "written", [lambda vector: str(vector.tolist()), str, lambda vector: str(vector.tolist()).replace(".", ",")]
)
def test_the_vector_in_one_cell(tmp_path, written):
    table = pd.DataFrame({"identity": SUBJECTS, "box": "[1, 2, 30, 40]", "embedding": map(written, VECTORS)})
    assert read(tmp_path, table.to_csv()).values == pytest.approx(VECTORS, abs=1e-7)


def test_unusable_rows_are_skipped_by_line(tmp_path):
    samples = read(tmp_path, "subject,e0,e1\na,1,2\na,nan,1\na,,1\nb,0,0\nb,1,2\nb,1e99,1\nb,5,1\n")
    reasons = dict(zip(samples.listing["source"], samples.listing["reason"], strict=True))
    assert [line for line, reason in reasons.items() if "non-finite" in reason] == ["line 3", "line 4", "line 7"]
    assert (reasons["line 5"], reasons["line 6"]) == ("zero vector", "duplicate")
    assert samples.values.tolist() == [[1, 2], [5, 1]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("subject,e0,e1\na,1,2\nb,1\n", "line 3 has 2 cells"),
        ("subject,e0,e1\na,0,5,0,25\n", "line 2 has 5 cells"),
        ('subject,v\na,"[1, 2, 3]"\nb,"[1, 2]"\n', "line 3 has 2 values"),
        ("subject,v\na,[0.1 0.2 ... 0.3]\n", "line 2: the vector is cut short"),
        ("subject,e0,e1\na,1,x\n", "line 2"),
        ("subject,e0,e1\n,1,2\n", "line 2: the subject is empty"),
        ("subject;e0;e1\na;1.234,5;2\n", "both '.' and ','"),
        ("subject,role,e0,e1\na,gallery,1,2\n", "the role is 'gallery'"),
        ("name,label,e0,e1\na,b,1,2\n", "could be the person"),
        ("subject,0,1,2\na,0,.5,.1\na,1,.2,.3\nb,2,.7,.1\n", "only counts the rows"),
        ("a,0.1,0.2\nb,0.3,0.4\n", "needs a header row"),
        ("subject,e0,e1\n", "no rows"),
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
        load(tmp_path / "e.npz")
