import datetime

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

import upweight as uw
from tests.samples import awkward
from upweight.data.schema import Schema

DAY = 86_400.0
MIXED = {
    "text": ["b", None, "a", "b"],
    "flag": [True, False, None, True],
    "count": [1, None, 3, 4],
    "day": [datetime.date(1970, 1, 2), None, datetime.date(1970, 1, 3), datetime.date(1969, 12, 31)],
    "moment": [datetime.datetime(1970, 1, 1, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=1)))] * 3
    + [None],
    "wait": [datetime.timedelta(days=1)] * 3 + [None],
    "nothing": [None] * 4,
}
ENCODED = np.array(
    [
        [1, None, 0, 1],
        [1, 0, None, 1],
        [1, None, 3, 4],
        [DAY, None, 2 * DAY, -DAY],
        [0, 0, 0, None],
        [DAY] * 3 + [None],
        [None] * 4,
    ],
    float,
).T
FRAMES = {
    "pandas": pd.DataFrame,
    "nullable": lambda columns: pd.DataFrame(columns).convert_dtypes(),
    "arrow-backed": lambda columns: pa.table(columns).to_pandas(types_mapper=pd.ArrowDtype),
    "objects": lambda columns: pd.DataFrame(columns, dtype=object),
    "category": lambda columns: pd.DataFrame(columns).astype({"text": "category"}),
    "polars": pl.DataFrame,
    "polars category": lambda columns: pl.DataFrame(columns).cast({"text": pl.Categorical}),
    "arrow": pa.table,
}


def scores(X, y, **parameters):
    return uw.AdaBoostClassifier(n_estimators=12, random_state=0, **parameters).fit(X, y).decision_function(X)


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_frame_library_encodes_alike(make):
    assert_array_equal(Schema.learn(make(MIXED))[1], ENCODED)
    schema, _ = Schema.learn(pl.DataFrame(MIXED))
    assert_array_equal(schema.encode(make(MIXED)), ENCODED)


@pytest.mark.parametrize(
    "convert",
    [np.asfortranarray, np.ndarray.tolist, pd.DataFrame, pl.DataFrame, lambda X: np.repeat(X, 2, 1)[:, ::2]]
    + [lambda X, kind=kind: X.astype(kind) for kind in ("i1", "f2", "f4", ">f8", object)],
)
def test_layout_and_type_change_nothing(convert):
    X, y = awkward(0, gaps=False)
    X = np.clip(4 * X, -100, 100).astype(np.int64)
    assert_allclose(scores(convert(X), y), scores(X, y), atol=1e-12)


@pytest.mark.parametrize("parameters", [{}, {"max_depth": 4}, {"max_bins": 16, "max_depth": 3}])
@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_array])
def test_sparse_equals_dense(kind, parameters):
    X, y = awkward(2, 500, 3)
    assert_allclose(scores(kind(X), y, **parameters), scores(X, y, **parameters), atol=1e-9)


@pytest.mark.parametrize("parameters", [{}, {"max_bins": 4}, {"max_features": "sqrt"}])
def test_deep_trees_on_very_sparse_data_equal_dense(parameters):
    X = sparse.random_array(
        (600, 300), density=0.02, rng=0, data_sampler=np.random.default_rng(0).standard_normal
    )
    y = np.random.default_rng(1).integers(3, size=600)
    assert_allclose(
        scores(X, y, max_depth=12, **parameters),
        scores(X.toarray(), y, max_depth=12, **parameters),
        atol=1e-9,
    )


def test_a_sparse_matrix_too_large_to_be_dense_fits():
    X = sparse.random_array((200_000, 200_000), density=2e-6, rng=0, format="csr")
    X = sparse.hstack([X, sparse.csr_array(np.arange(200_000)[:, None] % 2)])
    y = np.arange(200_000) % 2
    assert uw.AdaBoostClassifier().fit(X, y).score(X, y) == 1


def test_categories_split_as_sets_and_unseen_ones_are_missing():
    X = pd.DataFrame({"town": ["a", "b", "c", "d", None] * 4})
    model = uw.AdaBoostClassifier().fit(X, [0, 1, 0, 1, 1] * 4)
    assert model.n_estimators_ == 1
    new = pd.DataFrame({"town": ["c", "b", "never seen", None]})
    assert model.predict(new).tolist() == model[0].predict(new).tolist() == [0, 1, 1, 1]


@pytest.mark.parametrize("parameters", [{}, {"max_depth": 6}, {"max_bins": 16}])
def test_a_column_of_identifiers_changes_nothing(parameters, tmp_path):
    X, y = awkward(0, 600)
    X = pd.DataFrame(X).add_prefix("x")
    named = X.assign(name=[f"row {i}" for i in range(600)])
    uw.AdaBoostClassifier(n_estimators=12, random_state=0, **parameters).fit(named, y).save(
        tmp_path / "model"
    )
    assert_allclose(uw.load(tmp_path / "model").decision_function(named), scores(X, y, **parameters))


def test_integer_categories_match_floats_later():
    model = uw.AdaBoostClassifier(categorical_features=[0]).fit([[10], [20], [30]], [0, 1, 0])
    assert model.predict([[20.0], [30.0]]).tolist() == [1, 0]


@pytest.mark.parametrize(
    "y",
    [["x", "y"], [True, False], [2.0, -1.0], pd.Series(["x", "y"], dtype="category"), pl.Series(["x", "y"])],
)
def test_labels_come_back_as_given(y):
    assert uw.AdaBoostClassifier().fit([[0], [1]], y).predict([[0], [1]]).tolist() == list(y)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b": [0, np.inf]}), [0, 1], "'b' holds infinity in row 1"),
        (sparse.csr_array([[0, 1], [-np.inf, 0]]), [0, 1], "Column 0 holds infinity in row 1"),
        ([1, 2], [0, 1], "Reshape"),
        ([[1], [2]], [0, 1, 1], "X has 2 rows, and y has 3"),
        ([[1], [2]], ["a", None], "missing in row 1"),
        ([[1], [2]], ["a", np.nan], "missing in row 1"),
        ([[1], [2]], pd.array([None, 1], "Int64"), "missing.* in row 0"),
        ([[1], [2]], [0, 0.5], "continuous.* row 1"),
        (pl.DataFrame({"a": [[1], [2]]}), [0, 1], "Column 'a'"),
    ],
)
def test_bad_input_is_located(X, y, message):
    with pytest.raises((ValueError, TypeError), match=message):
        uw.AdaBoostClassifier().fit(X, y)


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"a": [1], "c": [1]}, "- c"),
        ({"b": [1], "a": [1]}, "'b' stands where 'a'"),
        ({"a": [1], "b": ["word"]}, "Column 'b'"),
    ],
)
def test_other_columns_at_predict_time_are_named(columns, message):
    model = uw.AdaBoostClassifier().fit(pd.DataFrame({"a": [0, 1], "b": [0, 1]}), [0, 1])
    with pytest.raises(ValueError, match=message):
        model.predict(pd.DataFrame(columns))


@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame, lambda columns: np.c_[columns["charge"]]])
def test_numbers_held_as_text_are_numbers(make):
    charges = np.arange(60) * 1.25
    text = [" ", *map(str, charges[1:])]
    schema, encoded = Schema.learn(make({"charge": text}))
    assert schema.kinds == ("number",)
    assert_array_equal(encoded[:, 0], [np.nan, *charges[1:]])
    with pytest.raises(ValueError, match=r"Column .* 'unknown'"):
        Schema.learn(make({"charge": [*text, "unknown"]}))


@pytest.mark.parametrize(
    "codes",
    [
        [str(90_000 + i % 40) for i in range(200)],
        [f"{i:04}" for i in range(200)],
        pd.Categorical([f"250.{i % 40}" for i in range(200)]),
    ],
)
def test_codes_made_of_digits_stay_categories(codes):
    assert Schema.learn(pd.DataFrame({"code": codes}))[0].kinds == ("category",)


def test_an_arrow_dictionary_read_as_numbers_keeps_its_gaps():
    X = pa.table({"size": pa.array([5, None, 7, 5]).dictionary_encode()})
    assert_array_equal(Schema.learn(X, None)[1][:, 0], [5, np.nan, 7, 5])


@pytest.mark.parametrize(
    "gappy", [np.ma.array([1, 9, 2], mask=[0, 1, 0]), pa.chunked_array([[1, None, 2]]).dictionary_encode()]
)
@pytest.mark.parametrize("model", [uw.AdaBoostClassifier(), uw.AdaBoostRegressor()])
def test_a_hidden_gap_in_the_target_or_weights_is_refused(gappy, model):
    for y, weights in ((gappy, None), ([0, 1, 1], gappy)):
        with pytest.raises(ValueError, match=r"missing.* in row 1"):
            model.fit([[0], [1], [2]], y, weights)


def test_reordered_columns_are_noticed_when_only_some_have_names():
    X = pd.DataFrame({0: [0, 1], "b": [1, 1]})
    with pytest.raises(ValueError, match="same order"):
        uw.AdaBoostClassifier().fit(X, [0, 1]).predict(X[["b", 0]])


def test_a_lazy_frame_is_told_to_collect():
    with pytest.raises(TypeError, match="collect"):
        Schema.learn(pl.LazyFrame({"a": [1]}))


@pytest.mark.parametrize("frequency", ["D", "M", "Q", "Y"])
def test_a_period_is_the_date_on_which_it_starts(frequency):
    dates = pd.DataFrame({"when": pd.to_datetime(["2020-01-01", None, "1969-01-01"])})
    schema, encoded = Schema.learn(dates.assign(when=dates["when"].dt.to_period(frequency)))
    assert schema.kinds == ("date",)
    assert_array_equal(encoded, schema.encode(dates))


@pytest.mark.parametrize("values", [[1, 2**70], [None, 2]])
def test_128_bit_integers_are_numbers(values):
    frame = pl.DataFrame({"count": pl.Series(values, dtype=pl.Int128)})
    assert_array_equal(Schema.learn(frame)[1][:, 0], np.array(values, float))
