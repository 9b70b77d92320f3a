"""`faceveil scores`, on files as people save them."""

import re

import numpy as np
import pandas as pd
import pytest

from faceveil.cli import main
from faceveil.core.arrays import seeded
from faceveil.data.score_files import read_scores
from support import test_data

GENUINE, IMPOSTOR = [0.9, 0.8, 0.7, 0.35], [0.1, 0.2, 0.3, 0.75]  # the EER is 25%
LABELLED = [(1, score) for score in GENUINE] + [(0, score) for score in IMPOSTOR]
GUESS = "label,score\n1,1\n1,4\n0,2\n0,3\n"


@pytest.fixture
def saved(tmp_path):
    def save(*texts):
        paths = [tmp_path / f"scores-{number}.txt" for number in range(len(texts))]
        for path, text in zip(paths, texts, strict=True):
            path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return paths

    return save


@pytest.fixture
def scores(capsys):
    def run(*arguments, status=0):
        assert main(["scores", *map(str, arguments)]) == status
        printed = capsys.readouterr()
        assert printed.err.count("\n") == (status != 0)
        return printed.err or printed.out

    return run


def lines(form, rows=LABELLED):
    return "".join(form(*row) + "\n" for row in rows)


def plain(values):
    return "".join(f"{value}\n" for value in values)


@pytest.mark.parametrize(
    ("names", "bobs_eer"),
    [
        (["exp1_true.txt", "exp1_false.txt"], "8.0963%"),
        (["exp2_true.txt", "exp2_false.txt"], "4.4466%"),
        (["dev-1.txt"], "6.2355%"),
    ],
)
def test_it_gives_bobs_eer(scores, names, bobs_eer):
    assert f"EER {bobs_eer}" in scores(*(test_data(f"scores/{name}") for name in names))


@pytest.mark.parametrize(
    "text",
    [
        lines(lambda label, score: f"{2 * label - 1} {score}"),
        lines(lambda label, score: f"{score},{label}"),
        lines(lambda label, score: f"{label:.0E};{score}"),
        lines(lambda label, score: f"   {label:.7e}   {score:.7e}"),
        lines(lambda label, score: f"{['Non-target', 'target'][label]}\t{score}\r"),
        lines(lambda label, score: f"{bool(label)} {score}".replace(".", ",")),
        "\ufeffRun 7;;\n\nScore;Label;Note\n" + lines(lambda label, score: f"{score};{label};x".replace(".", ",")),
        "# by hand\n,label,score\n" + lines(lambda label, score: f'5,"{label}","{score}"') + ",,\n",
        "probe_subject_id,score,bio_ref_subject_id\n" + lines(lambda label, score: f"7,{score},{['007', '7'][label]}"),
    ],
)
def test_every_form_of_labelled_file_gives_the_same_scores(saved, text):
    found = read_scores(saved(text))
    assert list(zip(found.is_genuine, found.scores, strict=True)) == LABELLED


@pytest.mark.parametrize(
    "form",
    [
        plain,
        lambda values: "my scores\n" + plain(values).replace(".", ","),
        lambda values: ",".join(map(str, values)),
        lambda values: "  ".join(map(str, values)),
        lambda values: "".join(f"e{row} t{row} {value}\n" for row, value in enumerate(values)),
        lambda values: "".join(f"photo {value}\n".replace(".", ",") for value in values),
        lambda values: "file,similarity\n" + "".join(f"{row}.jpg,{value}\n" for row, value in enumerate(values)),
    ],
)
def test_every_form_of_plain_list_gives_the_same_scores(saved, form):
    found = read_scores(saved(form(GENUINE), form(IMPOSTOR)))
    assert list(zip(found.is_genuine, found.scores, strict=True)) == LABELLED


@pytest.mark.parametrize(
    ("header", "form", "columns", "has_people"),
    [
        ("", lambda label, score: f"e t {score} {['nontarget', 'target'][label]}", "column 3.*column 4", False),
        ("", lambda label, score: f"e t {label} {score}", "column 4.*column 3", False),
        ("", lambda label, score: f"ann {['bo', 'ann'][label]} 1.png {score}", "4.*column 1 and column 2", True),
        ("", lambda label, score: f"ann m {['bo', 'ann'][label]} 1.png {score}", "5.*column 1 and column 3", True),
        ("file1,file2,is_same,score\n", lambda label, score: f"a,b,{label},{score}", "'score'.*'is_same'", False),
    ],
    ids=["Kaldi", "SpeechBrain", "bob's four", "bob's five", "is_same"],
)
def test_the_layouts_of_other_tools_are_read_and_their_columns_told(saved, scores, header, form, columns, has_people):
    files = saved(header + lines(form))
    assert re.search(rf"(?s)4 genuine and 4 impostor.*{columns}.*EER 25\.0000%", scores(*files))
    assert (read_scores(files).people is not None) == has_people


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("truth,score,match\n" + lines(lambda label, score: f"{label},{score},{score > 0.5}"), "--label truth"),
        ("GT;Cos sim\n" + lines(lambda label, score: f"{label};{score}"), "--label GT --score Cos_sim"),
        (lines(lambda label, score: f"{score > 0.5} {score} {label} 7 x"), "--label 3 --score 2"),
        ("a,b,c,d\n" + lines(lambda label, score: f"{label},x,{score > 0.5},{score}"), "--label 1 --score 4"),
    ],
)
def test_the_user_can_name_the_columns(saved, scores, text, options):
    assert "EER 25.0000%" in scores(*saved(text), *options.split())


def test_the_user_settles_whether_a_comma_parts_two_columns(saved):
    files = saved("1,90\n1,80\n", "0,60\n0,40\n")
    assert list(read_scores(files, score="1").scores) == [1.9, 1.8, 0.6, 0.4]
    assert list(read_scores(files, score="2").scores) == [90, 80, 60, 40]
    assert list(read_scores(saved("1,90\n1,08\n", "0\n0\n5\n")).scores) == [1.9, 1.08, 0, 0, 5]


@pytest.mark.parametrize(
    "text", ["1;1.234\n0;0\n", "1;1.2340\n0;950\n", "1,1.234\n0,950\n", "Match scores\n1 1.234\n0 1\n"]
)
def test_a_point_that_cannot_group_digits_is_a_decimal_mark(saved, text):
    assert read_scores(saved(text)).scores[0] == 1.234


def test_spellings_of_an_id_are_one_person(saved):
    files = saved("bio_ref_subject_id,probe_subject_id,score\na b,A\xa0b,0.9\na b,c,0.1\n")
    assert list(read_scores(files).is_genuine) == [True, False]


def test_a_long_row_vector_and_ids_that_look_like_comments_are_read(saved):
    assert len(read_scores(saved("0.25," * 50_000, "#N/A\n0.1\n")).scores) == 50_001
    (path,) = saved("bio_ref_subject_id,probe_subject_id,score\n#1,#1,0.9\n#1,#2,0.1\n")
    assert list(read_scores([path]).is_genuine) == [True, False]


def test_it_says_which_way_round_it_read_the_scores_and_what_it_left_out(saved, scores):
    printed = scores(*saved(plain([*GENUINE, "NaN"]), plain(IMPOSTOR)))
    assert re.search(r"(?s)left out: 1\..*higher is more alike.*EER 25\.0000%.*no intervals", printed)
    distances = saved(*(plain(-np.array(side)) for side in (GENUINE, IMPOSTOR)))
    assert re.search(r"(?s)lower is more alike.*EER 25\.0000%", scores(*distances))
    assert re.search(r"(?s)other way round.*EER 75\.0000%", scores(*distances, "--similarity"))
    assert "EER 50.0000%" in scores(*saved(GUESS), "--distance")


@pytest.mark.parametrize(
    ("texts", "cause"),
    [
        ([""], "no labelled scores"),
        ([plain(GENUINE)], "genuine file and then the impostor file"),
        (["1 0.5\n1 0.6\n"], "no impostor score"),
        (["1 0.5\n0 0.1\n2 0.6\n"], "line 3: '2' is no label"),
        (["1 0.5\n0 0.1\n-1 0.6\n"], "both 0 and -1"),
        (["1 0.5\n0 0.1 0.2\n"], "line 2 has 3 cells"),
        (["1 0.5\n0 0,1\n"], "both '.' and ','"),
        (["bio_ref_subject_id,probe_subject_id,score\na,a,1\na,,0\n"], "line 3: a person's id is empty"),
        ([GUESS], "--similarity or --distance"),
        ([GUESS, plain(IMPOSTOR)], "give it alone"),
        (["1,234\n987\n", "12\n"], "may group digits"),
        (["0.5\nmean 0.5\n", "0.1\n"], "line 2"),
        (["nan\n", "0.1\n"], "no genuine score"),
        (["1 0.5\n0 0.4\n", "0.1\n"], "no list of scores"),
        ([b"\xff\xfe1\x00"], "not UTF-8"),
        (["truth,score,match\n1,0.9,1\n0,0.6,1\n0,0.1,0\n"], "['truth', 'match'] says which scores are genuine"),
        (["a,b,decision,cosine\nx,y,1,0.9\nx,z,0,0.1\n"], "--score and --label"),
        (["1,90\n1,80\n", "0,60\n0,40\n"], "'1,90' may be one score or two columns"),
        (["0,90\n1,80\n", "0,60\n1,40\n"], "'1,80' may be one score or two columns"),
        ([",0\n0,90\n1,80\n", ",0\n0,60\n1,40\n"], "the header that pandas writes"),
        (["0\n0.9\n0.8\n", "0\n0.1\n0.2\n"], "the header that pandas writes"),
        (["0,1\n1,0.9\n0,0.1\n"], "the header that pandas writes"),
        (["0,53\n1,02\n0,87\n1,10\n"], "one list of scores with decimal commas"),
        (["bio_ref_subject_id,probe_subject_id,score\n#NV,#NV,.9\na,b,.1\n"], "line 2: '#NV' is a spreadsheet's"),
        (["bio_ref_subject_id,probe_subject_id,score\n1,1.0,.9\n2,2,.8\n1,2,.1\n"], "line 2: '1.0' is also written"),
        (["1 1.000e+00 p .9\n2 2 p .8\n1 2 p .1\n"], "line 1: '1.000e+00' is also written"),
        (["label;score\n1;1.234\n1;950\n0;120\n0;45\n"], "line 2: the point in '1.234' may group digits"),
        (["950\n1.000\nNA\n", "12\n"], "line 2: the point in '1.000' may group digits"),
        (['label,score,note\n1,.9,"x\n1,.8,y"\n0,.1,z\n'], "line 3: a quotation mark"),
        (["1,#DIV/0!\n1,0.9\n1,.8\n0,0.1\n0,.2\n"], "line 1: '#DIV/0!' is not a number"),
        (["Title\n1,failed\n1,0.9\n0,0.1\n"], "line 2: 'failed' is not a number"),
        (["ture,0.8\ntrue,0.9\nfalse,0.1\n"], "line 1: 'ture' is no label"),
        (["#WERT!\n0.9\n", "0.1\n"], "line 1: '#WERT!' is not a number"),
        (["a 0.9\nb 0.8\nc 0.7\nd 0.4\nTotal 2.8\n", "0.1\n"], "line 5: 'Total' may sum up"),
        (["file;score\na;0,9\nMittelwert:;0,9\n", "0.1\n"], "line 3: 'Mittelwert:' may sum up"),
        (["1\n", "2\n", "3\n"], "got 3 score files"),
    ],
)
def test_a_bad_file_gets_one_line(saved, scores, texts, cause):
    assert cause in scores(*saved(*texts), status=2)


@pytest.mark.parametrize("sign", [1, -1])
def test_named_people_get_intervals_and_each_threshold_gives_its_rates(scores, tmp_path, sign):
    claimed, owner, _ = np.indices((20, 20, 3)).reshape(3, -1)
    same = claimed == owner
    values = np.round(sign * (2 * same + seeded().standard_normal(len(same))), 2)
    pd.DataFrame({"bio_ref_subject_id": claimed, "probe_subject_id": owner, "score": values}).to_csv(tmp_path / "b.csv")
    assert "of 20 people" in scores(tmp_path / "b.csv", "--out", tmp_path / "out")
    table = pd.read_csv(tmp_path / "out/rates.csv")
    assert list(table.point) == ["equal error", "FMR at most 1%", "FMR at most 0.1%"]
    assert table["EER low"][0] < table.EER[0] < table["EER high"][0]
    for row in table.to_dict("records"):
        accepted = sign * values >= sign * row["threshold"]
        assert (row["FMR"], row["FNMR"]) == pytest.approx((accepted[~same].mean(), 1 - accepted[same].mean()))
        assert row["FNMR low"] < row["FNMR"] < row["FNMR high"]
    assert r"FMR at most 1\%" in (tmp_path / "out/rates.tex").read_text()
    assert (tmp_path / "out/det.pdf").read_bytes().startswith(b"%PDF")


def test_it_replaces_only_its_own_unchanged_files(saved, scores, tmp_path):
    files, out = saved(plain(GENUINE), plain(IMPOSTOR)), tmp_path / "out"
    out.mkdir()
    (out / "det.png").write_text("mine")
    assert "det.png is your own" in scores(*files, "--out", out, status=2)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [("det.png", "mine")]
    (out / "det.png").unlink()
    scores(*files, "--out", out)
    scores(*files, "--out", out)
    (out / "rates.tex").write_text("edited")
    assert "rates.tex" in scores(*files, "--out", out, status=2)
    assert (out / "rates.tex").read_text() == "edited"
