import numpy as np
import pytest
from scipy.stats import binomtest

from moce.benchmarks.items import ItemScore
from moce.benchmarks.metrics import METRICS, normalise
from moce.benchmarks.report import calibration_error, estimate


@pytest.mark.parametrize(
    ("metric", "answer", "golds", "expected"),
    [
        ("relaxed", "105", ["100"], 1),
        ("relaxed", "105.1", ["100"], 0),
        ("relaxed", "2%", ["2"], 0),
        ("relaxed", "2%", ["0.02"], 1),
        ("relaxed", "1,000", ["1000"], 0),
        ("relaxed", "0.0", ["0"], 0),
        ("relaxed", "Yes.", ["Yes"], 0),
        ("relaxed", "yes", ["Yes"], 1),
        ("relaxed", "2008", ["2010"], 1),
        ("relaxed", "100", ["95.2"], 0),
        ("strict", "2008", ["2010"], 0),
        ("strict", "5.0", ["5"], 1),
        ("anls", "Hallo", ["hello"], 0.8),
        ("anls", "ab", ["ax"], 0.5),
        ("anls", "abc", ["axy"], 0),
        ("anls", "a  c", ["zzz", "a b"], 0.75),
        ("anls", "", ["a"], 0),
        *(
            ("vqa", "Two.", ["2"] * n + ["x"] * (10 - n), score)
            for n, score in enumerate([0, 0.3, 0.6, 0.9, 1])
        ),
        ("yesno", "Yes, there is no doubt.", ["yes"], 1),
        ("yesno", "NO", ["no"], 1),
        ("yesno", "", ["yes"], 0),
        ("yesno", "yes or no", ["yes"], 0),
        ("yesno", "nothing", ["no"], 0),
        ("exact", " Left. ", ["left"], 1),
        ("exact", "two", ["2"], 1),
        ("exact", "12", ["2"], 0),
    ],
)
def test_worked_cases(metric, answer, golds, expected):
    assert METRICS[metric](answer, golds) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "normal"),
    [
        ("The T-shirt", "t shirt"),
        ("1,000", "1000"),
        ("1995.", "1995"),
        ("3.5", "3.5"),
        ("dont", "don't"),
        ("Joe's", "joe 's"),
    ],
)
def test_vqa_normalisation(text, normal):
    assert normalise(text) == normal


def test_the_interval_counts_images_not_questions():
    apart = estimate([ItemScore(str(n), str(n), n % 2) for n in range(400)])
    together = estimate([ItemScore(str(n), str(n % 4), n % 2) for n in range(400)])
    assert apart.score == together.score == 50
    assert apart.interval == pytest.approx((45.1, 54.9), abs=0.6)
    assert together.interval == (15, 85)


@pytest.mark.parametrize(("right", "count"), [(0, 1), (0, 5), (5, 5), (4, 5), (30, 30), (70, 99)])
def test_with_a_question_for_each_image_the_interval_is_wilsons(right, count):
    wilson = 100 * np.array(binomtest(right, count).proportion_ci(method="wilson"))
    marks = [ItemScore(str(n), str(n), n < right) for n in range(count)]
    assert estimate(marks).interval == pytest.approx(wilson, abs=0.01)
    assert estimate(marks * 6).interval == pytest.approx(wilson, abs=0.01)


def test_a_difference_on_few_images_stays_in_doubt():
    right, wrong = ([ItemScore(str(n), str(n), earned) for n in range(3)] for earned in (1, 0))
    assert estimate(right, right).interval == (-56.15, 56.15)
    assert estimate(right, wrong).interval == (-12.3, 100)


@pytest.mark.parametrize("images", [5, 30])
def test_intervals_cover_the_truth_where_an_images_questions_are_alike(images):
    random, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(400):
        where = np.repeat(np.arange(images), random.integers(1, 9, images))
        draws, ease = random.random(len(where)), random.beta(1.6, 0.4, images)[where]
        run, base = (
            [
                ItemScore("", str(n), float(right))
                for n, right in zip(where, draws < odds, strict=True)
            ]
            for odds in (ease, 0.75 * ease)
        )
        ends = np.array([estimate(run).interval, estimate(run, base).interval])
        covered += (ends[:, 0] <= [80, 20]) & (ends[:, 1] >= [80, 20])
    assert min(covered / 400) > 0.92


def test_a_paired_difference_cancels_what_the_runs_share():
    base = [ItemScore(str(n), str(n), 0.8 * (n % 2)) for n in range(2000)]
    lead = estimate([mark._replace(earned=mark.earned + 0.1) for mark in base], base)
    assert (lead.score, lead.interval) == (10, pytest.approx((10, 10), abs=0.25))


def test_calibration_error():
    assert calibration_error([(0.9, 1), (0.9, 0), (0.2, 0), (0.2, 0)]) == pytest.approx(
        (0.8 + 0.4) / 4
    )


@pytest.mark.parametrize(
    ("metric", "gold", "right", "wrong"),
    [
        ("number", "1487.50", ["$1,487.50", "1.487,50 €", "It is 1 487.5.", "1487.504"],
         ["1487", "-1487.50", "1487.50 or 12", "1487.56", "nothing", ""]),
        ("number", "(900)", ["-900", "$(900)", "(900 €)", "\u2212900.00", "900-"], ["900"]),
        ("number", "$4.6 million", ["4.6", "4,600,000", "4.6m", "4,6 Mio. €"], ["4.7", "4600"]),
        ("number", "-1200000", ["(1.2) million", "($1.2 million)", "-1.2M"], ["1.2 million"]),
        ("number", "12", ["USD 12", "12%", "12th", "12 April", "12.4"], ["12.5", "12 13", "1.2"]),
        ("number", "0.1162", ["0.12", ".1"], ["0", "0.11"]),
        ("number", "1234", ["1.234", "1,234"], ["1.2"]),
        ("number", "11,328", ["11328"], ["11.3"]),
        ("number", "1.2", ["1,2"], ["1,234"]),
        ("number", "2", ["Two."], ["three"]),
        ("date", "2024-02-17", ["17 février 2024", "Sat, Feb. 17th, 2024", "17. Februar 2024",
         "17 de febrero de 2024", "17-FEB-24", "2024年2月17日", "20240217", "2/17/24 10:30"],
         ["17 February", "17 mars 2024", "17/02/2023", "17/02/2024 to 18/02/2024"]),
        ("date", "2024-03-09", ["09/03/2024", "03/09/2024"], ["2024-09-03", "3 September 2024"]),
        ("date", "2018-10-31", ["31.10.18"], ["31.10.19"]),
        ("printed", "JS-2291", ["js 2291", '"JS-2291".'], ["JS-2292", "No JS-2291", "JS-2291 ..."]),
    ],
)  # fmt: skip
def test_values_are_marked_in_any_notation(metric, gold, right, wrong):
    assert [answer for answer in right + wrong if METRICS[metric](answer, [gold])] == right
