import json
import re
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import metrics
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

import upweight as uw
from tests.explain.kinds import ADABOOST, KINDS, STUMPS, fitted
from tests.samples import SIX, awkward

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")


def has_no_broken_number(page):
    return not re.search(r"(?<![a-z])(nan|inf|NaN|Infinity|None)(?![a-z])", page)


@pytest.mark.parametrize("kind", KINDS)
def test_every_model_has_a_report(kind):
    model, X, y = fitted(kind)
    report = uw.report(model, X, y)
    assert report.metrics.get("accuracy", report.metrics.get("r2")) == pytest.approx(model.score(X, y))
    assert ('id="rounds"' in report.html) == (kind in ADABOOST)
    assert ('id="shapes"' in report.html) == (kind in STUMPS)
    assert "not the very rows" not in report.html and has_no_broken_number(report.html)
    assert report.hard_rows.rows.tolist() == uw.hard_rows(model, X, y, top=15).rows.tolist()
    assert json.loads(json.dumps(report.to_dict(), allow_nan=False))["n_rows"] == len(y)


def test_metrics_are_scikit_learns():
    model, X, y = fitted("real-two-depth1")
    found, chances = uw.report(model, X, y).metrics, model.predict_proba(X)
    assert found["balanced_accuracy"] == pytest.approx(metrics.balanced_accuracy_score(y, model.predict(X)))
    assert found["log_loss"] == pytest.approx(metrics.log_loss(y, chances))
    assert found["roc_auc"] == pytest.approx(metrics.roc_auc_score(y, chances[:, 1]))
    model, X, y = fitted("r2-linear")
    found = uw.report(model, X, y).metrics
    assert found["rmse"] == pytest.approx(metrics.root_mean_squared_error(y, model.predict(X)))
    assert found["mae"] == pytest.approx(metrics.mean_absolute_error(y, model.predict(X)))


def _odd_cases():
    X, y = awkward(0, 60, gaps=False)
    dated = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=6), "kind": list("aabbab")})
    texts = ["good film", "bad film", "good plot", "bad plot", "good", "bad"]
    reader = make_pipeline(CountVectorizer(), MultinomialNB())
    return {
        "one feature": (uw.AdaBoostClassifier(), *SIX),
        "one class": (uw.AdaBoostClassifier(), SIX[0], [1] * 6),
        "sparse": (uw.AdaBoostClassifier(), sparse.csr_array(X), y),
        "forty classes": (uw.AdaBoostClassifier(n_estimators=5), *awkward(0, 200, 40)),
        "dates": (uw.AdaBoostClassifier(), dated, SIX[1]),
        "categories": (uw.AdaBoostClassifier(), dated.astype(str), SIX[1]),
        "texts": (uw.AdaBoostClassifier(reader, random_state=0), texts, [1, 0, 1, 0, 1, 0]),
        "early stopping": (uw.AdaBoostClassifier(early_stopping=True, random_state=0), X, y),
        "constant target": (uw.AdaBoostRegressor(), SIX[0], [3.0] * 6),
        "tiny numbers": (uw.GradientBoostingRegressor(max_depth=1), SIX[0] * 1e-30, SIX[1] * 1e30),
        "vast numbers": (
            uw.AdaBoostClassifier(),
            [[-1.7e308, 1], [0, 1], [1e308, 1], [1.7e308, 1]],
            [0, 1, 0, 1],
        ),
        "a lone stump": (uw.DecisionStump(), *SIX),
    }


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", _odd_cases())
def test_odd_tables_and_single_rows(case):
    model, X, y = _odd_cases()[case]
    model.fit(X, y)
    for rows in (slice(None), slice(1)):
        assert has_no_broken_number(uw.report(model, X[rows], y[rows]).html)


def test_size_is_bounded_and_sampling_is_declared():
    X, y = awkward(0, 250_000)
    report = uw.report(uw.AdaBoostClassifier(n_estimators=300).fit(X[:500], y[:500]), X, y)
    assert report.n_rows == 200_000 and "drawn at random from 250,000" in report.html
    assert len(report.html) < 1_000_000


def test_saving_needs_no_matplotlib_and_leaves_no_draft(tmp_path):
    script = (
        "import sys; sys.modules['matplotlib'] = None; import upweight as uw;"
        "X, y = [[1], [2], [3]], list('好坏好');"
        "uw.report(uw.AdaBoostClassifier().fit(X, y), X, y).save(sys.argv[1])"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "报告.html"], check=True)
    assert [path.name for path in tmp_path.iterdir()] == ["报告.html"]
    assert "坏" in (tmp_path / "报告.html").read_text("utf-8")


@pytest.mark.skipif(CHROMIUM is None, reason="no Chromium is installed")
def test_the_page_in_a_browser(tmp_path):
    from playwright.sync_api import sync_playwright

    markup = "</script><img src=x onerror=\"document.title='run'\">"
    X = pd.DataFrame({"含糖率": SIX[0][:, 0], markup: [markup] * 6})
    y = np.array(["好瓜", markup])[SIX[1]]
    model = uw.AdaBoostClassifier(n_estimators=3).fit(X, y)
    report = uw.report(model, X, y, title=f"西瓜 {markup}")
    report.save(path := tmp_path / "report.html")
    with sync_playwright() as driver:
        page, requests, errors = driver.chromium.launch(executable_path=CHROMIUM).new_page(), [], []
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(path.as_uri())
        for position, each in enumerate(uw.trace(model, X, y)):
            page.locator("#round").fill(str(position))
            radii = [float(dot.get_attribute("r")) for dot in page.locator("#plane .row").all()]
            assert np.square(radii) / np.square(radii).sum() == pytest.approx(each.weights, abs=0.01)
            assert page.locator("#plane .wrong").count() == round(6 * each.train_error)
            assert page.locator("#rule").text_content() == each.rule
        assert (
            "含糖率 <= 4.5" in each.rule
            and markup in each.rule
            and page.locator("#regions path").count() == 2
        )
        page.locator("#round").fill("0")
        page.locator("#play").click()
        page.locator("#number", has_text="3").wait_for()
        assert page.title() == f"西瓜 {markup}" and not page.locator("img").count()
        page.set_viewport_size({"width": 380, "height": 700})
        assert page.evaluate("document.documentElement.scrollWidth") == 380
        assert requests == [path.as_uri()]

        page.goto("about:blank")
        page.set_content(report._repr_html_())  # as in a notebook
        notebook = page.frame_locator("iframe")
        notebook.locator("#round").fill("2")
        assert notebook.locator("#number").text_content() == "3" and not errors
