import io

import numpy as np
import pandas as pd
import pytest

from faceveil.display import tables


@pytest.mark.parametrize("name", ["=1+1", "+1", "-x", "@a"])
def test_a_name_is_never_a_formula(name):
    content = tables.to_csv(pd.DataFrame({"subject": [name], "score": [-1.0]}))
    assert pd.read_csv(io.BytesIO(content)).iloc[0].tolist() == [f"'{name}", -1.0]


def test_text_stays_text_in_html_and_latex():
    table = pd.DataFrame({"scheme": ["<b>a_b</b> & 5%"]})
    assert "<b>" not in tables.to_html(table, "<b>")
    assert r"\textless{}b\textgreater{}a\_b" in tables.to_latex(table, "")
    assert r"\& 5\%" in tables.to_latex(table, "")


def test_rates_are_shown_in_per_cent_with_their_interval():
    table = pd.DataFrame({"EER": [0.0625, np.nan], "EER low": [0.05, np.nan], "EER high": [0.08, np.nan]})
    assert tables.to_text(table).split() == ["EER", "6.25%", "(5.00", "to", "8.00)", "-"]


def test_a_rare_error_is_not_rounded_to_none():
    assert tables.percent(3e-6) == "0.0003%"
