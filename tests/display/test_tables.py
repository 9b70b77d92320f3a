import io

import numpy as np
import pandas as pd
import pytest

from faceveil.display import tables, units
from faceveil.display.exhibits import Table


def as_html(rows):
    return Table("name", "Title", "", rows)._repr_html_()


@pytest.mark.parametrize("name", ["=1+1", "+1", "-x", "@a"])
def test_a_name_is_never_a_formula(name):
    content = tables.to_csv(pd.DataFrame({"subject": [name], "score": [-1.0]}))
    assert pd.read_csv(io.BytesIO(content)).iloc[0].tolist() == [f"'{name}", -1.0]


def test_text_stays_text_in_html_and_latex():
    table = pd.DataFrame({"scheme": ["<b>a_b</b> & 5%"]})
    assert "<b>a" not in as_html(table)
    assert r"\textless{}b\textgreater{}a\_b" in tables.to_latex(table, {}, "", "t")
    assert r"\& 5\%" in tables.to_latex(table, {}, "", "t")


def test_rates_are_shown_in_per_cent_with_their_interval():
    table = pd.DataFrame({"EER": [0.0625, np.nan], "EER low": [0.05, np.nan], "EER high": [0.08, np.nan]})
    assert tables.to_text(table, {"EER": tables.RATE}).split() == ["EER", "6.25%", "(5.00", "to", "8.00)", "-"]


def test_a_heading_does_not_decide_the_unit():
    table = pd.DataFrame({"EER ratio": [0.5], "wins": [0.5]})
    assert tables.to_text(table, {"wins": tables.SHARE}).split()[-2:] == ["0.50", "50%"]


def test_a_rare_error_is_not_rounded_to_none():
    assert units.percent(3e-6) == "0.0003%"


def test_a_security_figure_stands_with_its_chance_level_and_attack():
    row = {"linkability": 0.171, "linkability chance": 0.16, "linkability note": "column space"}
    untested = {"linkability": np.nan, "linkability note": "untested"}
    html = as_html([row, untested])
    assert "0.17<br><small>chance 0.16</small><br><small>column space</small>" in html
    assert ">untested</td>" in html


def test_latex_has_a_label_lines_its_numbers_up_and_is_cut_into_pages():
    table = pd.DataFrame({"scheme": "a", "FMR": np.r_[3e-4, np.full(49, 0.25)]})
    latex = tables.to_latex(table, {"FMR": tables.RATE}, "Rates", "main")
    assert latex.count(r"\label{tab:main}") == 1
    assert latex.count(r"\begin{tabular}{lr}") == 2
    assert r"a & 0.030\% \\" in latex and r"a & 25.000\% \\" in latex
