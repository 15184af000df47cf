"""Tables of several models and runs, and comparisons over runs."""

import csv
import io
import pickle
import re
import shutil
import subprocess

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_equal
from scipy import stats

import skcmc
from skcmc import compare, summarize
from tests.detection.scenes import A, detections, objects, quiet, random_scenes

Y = np.arange(90) % 30
NAMES = ["[a]_b & 5% #1 $x$", "*\\input{x}~^<i>|--", "=1+1", " @a;=b", "two\nlines"]


def scores(seed, gap):
    return np.random.default_rng(seed).normal(gap * np.eye(30)[Y])


def runs(gap, seeds, evaluate=skcmc.evaluate_identification):
    return [evaluate(Y, scores(seed, gap)) for seed in seeds]


def values(results, name):
    return [result.summary(name)[name] for result in results]


def test_rows_are_means_deviations_and_intervals():
    (old,), new = runs(2, [0]), runs(2.5, range(5))
    rows = summarize({"old": old, "new": new}, ["rank1", "mrr"], intervals=True).rows()
    assert rows["model"].tolist() == ["old", "old", "new", "new"]
    assert rows["statistic"].tolist() == ["rank1", "mrr"] * 2
    assert rows["n_runs"].tolist() == [1, 1, 5, 5]
    own = values(new, "rank1")
    assert_allclose(rows["value"][::2], [old.rank_k(1), np.mean(own)])
    assert_allclose(rows["sd"][::2], [np.nan, np.std(own, ddof=1)])
    expected = [
        old.confidence_interval("rank1"),
        stats.ttest_1samp(own, 0).confidence_interval(),
    ]
    assert_allclose(np.column_stack([rows["low"], rows["high"]])[::2], expected)
    assert "low" not in summarize({"old": old}).rows()


def test_a_run_may_be_a_pair_of_results():
    ranks, pairs = runs(2, range(3)), runs(2, range(3), skcmc.evaluate_verification)
    models = {"both": list(zip(ranks, pairs, strict=True)), "pairs": pairs[0]}
    table = summarize(models, score_threshold=[1, 2])
    rows = table.rows()
    found = dict(
        zip(
            zip(rows["model"], rows["statistic"], strict=True),
            rows["value"],
            strict=True,
        )
    )
    assert found["both", "rank1"] == pytest.approx(np.mean(values(ranks, "rank1")))
    assert found["both", "eer"] == pytest.approx(np.mean(values(pairs, "eer")))
    assert found["pairs", "far"] == pairs[0].at_threshold(2).far
    assert ("pairs", "rank1") not in found
    assert ("both", "fpir") not in found  # a closed set has none
    assert re.search(r"rank1 .* ± .* -\n", repr(table))
    assert_equal(pickle.loads(pickle.dumps(table)).rows(), rows)


def test_the_best_value_is_bold_whichever_way_is_better():
    models = {gap: runs(gap, [0], skcmc.evaluate_verification) for gap in (1, 3, 2)}
    table = summarize(models, ["auc", "eer"])
    for text, bold in ((table.to_markdown(), "**0"), (table.to_latex(), r"\textbf{0")):
        lines = [line for line in text.splitlines() if "0." in line]
        assert [line.count(bold) for line in lines] == [0, 2, 0]
    assert "**" not in summarize({1: models[1]}).to_markdown()
    eer = models[3][0].eer
    assert f"**{100 * eer:.1f}**" in table.to_markdown(decimals=1, percent=True)


def test_a_small_error_rate_keeps_its_digits():
    y = np.arange(200_001) == 0
    result = skcmc.evaluate_verification(y, -np.arange(len(y)))
    table = summarize({"m": result}, "far", score_threshold=-3)
    assert "0.000015" in repr(table)
    assert "0.0015 " in table.to_markdown(percent=True)


def awkward_table():
    return summarize({name: runs(2, range(2)) for name in NAMES}, ["rank1", "map@r"])


def test_names_stay_text_in_csv():
    table = awkward_table()
    header, *rows = csv.reader(io.StringIO(table.to_csv()))
    assert header == list(table.rows())
    expected = [*NAMES[:2], "'=1+1", "' @a;=b", "two\\nlines"]
    assert [row[0] for row in rows[::2]] == expected
    assert [float(row[2]) for row in rows] == table.rows()["value"].tolist()


def test_names_stay_text_in_markdown_and_notebooks():
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().enable("table").parse(awkward_table().to_markdown())
    cells = [token.children for token in tokens if token.type == "inline"][3::3]
    assert [[(part.type, part.content) for part in cell] for cell in cells] == [
        [("text", name.strip().replace("\n", "\\n"))] for name in NAMES
    ]
    assert "<i>" not in awkward_table()._repr_html_()


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_latex_compiles_without_a_package(tmp_path):
    table = awkward_table().to_latex(percent=True)
    page = rf"\documentclass{{article}}\begin{{document}}{table}\end{{document}}"
    (tmp_path / "table.tex").write_text(page, "utf-8")
    command = ["pdflatex", "-halt-on-error", "-interaction=batchmode", "table.tex"]
    assert subprocess.run(command, cwd=tmp_path, capture_output=True).returncode == 0


def test_names_stay_text_in_latex():
    first, second = awkward_table().to_latex().splitlines()[4:6]
    assert first.startswith(r"{[}a]\_b \& 5\% \#1 \$x\$ ")
    assert second.startswith(r"{*}\textbackslash{}input\{x\}\textasciitilde{}")


def test_an_undefined_statistic_names_its_runs():
    small, large = (
        skcmc.evaluate_detections(objects(box), detections((box, 1)), protocol="coco")
        for box in (A, [0, 0, 200, 200])
    )
    for names in (None, "map_medium"):
        with pytest.raises(ValueError, match=r"map_\w+ .* results\['m'\]\[1\]\."):
            summarize({"m": [small, large, small]}, names)
    with pytest.raises(ValueError, match=r"map_large .* results\['m'\]\."):
        summarize({"m": small}, "map_large")
    assert "map_large" not in summarize({"m": small}).rows()["statistic"]


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (lambda r: r, "must be a dict"),
        (lambda r: {"m": []}, "at least one result"),
        (lambda r: {"m": [r, 0.5]}, r"results\['m'\] .* found float"),
        (
            lambda r: {"m": [r, r, *runs(2, [0], skcmc.evaluate_verification)]},
            "1 and 2",
        ),
        (lambda r: {1: r, "1": r}, "print alike"),
        (
            lambda r: {"a": r, "b": skcmc.evaluate_detections(*random_scenes(0))},
            "mixes",
        ),
    ],
)
@quiet
def test_bad_results(results, message):
    with pytest.raises(ValueError, match=message):
        summarize(results(runs(2, [0])[0]))


@pytest.mark.parametrize("n_runs", [5, 3])
def test_lists_are_compared_over_their_runs(n_runs):
    a, b = runs(2.3, range(5)), runs(2, range(10, 10 + n_runs))
    first, second = values(a, "mrr"), values(b, "mrr")
    if n_runs == 5:
        expected = stats.ttest_rel(first, second)
    else:
        expected = stats.ttest_ind(first, second, equal_var=False)
    difference = np.mean(first) - np.mean(second)
    assert compare(a, b, "mrr") == pytest.approx(
        (difference, *expected.confidence_interval(), expected.pvalue)
    )
    assert compare(a, a, "mrr").pvalue == 1
    assert compare(a[:1], b[:1], "mrr") == compare(a[0], b[0], "mrr")


def test_lists_that_cannot_be_compared():
    a = runs(2, range(3))
    other = skcmc.evaluate_identification(Y[:30], scores(0, 2)[:30])
    for b, message in (
        (a[0], "3 and 1 runs"),
        ([*a[:2], other], "runs 2 and 2 are not on the same test data"),
        ([a[0], other], "runs 0 and 1 are not"),
    ):
        with pytest.raises(ValueError, match=message):
            compare(a, b, "rank1")
    with pytest.raises(ValueError, match=r"fpir is undefined for result_a\[0\]"):
        compare(a, a, "fpir", score_threshold=1)


def test_a_missing_number_is_an_unquoted_cell_in_csv():
    result = skcmc.evaluate_verification([0, 1], [1, 2])
    text = skcmc.summarize({'a "b"': result}, "auc").to_csv()
    assert text == 'model,statistic,value,sd,n_runs\n"a ""b""","auc",1.0,,1\n'


def test_the_model_that_lacks_a_statistic_is_named():
    pairs = skcmc.evaluate_verification([0, 1], [1, 2])
    ranks = skcmc.evaluate_identification([0, 1], np.eye(2), check_input=False)
    with pytest.raises(ValueError, match=r"results\['b'\]: Unknown statistic 'eer'"):
        skcmc.summarize({"a": pairs, "b": ranks}, "eer")
