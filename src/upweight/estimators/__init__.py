"""The scikit-learn facades. Start at `base`, and then at `adaboost`.

    base ─┬─ boosted ─┬─ base_learner ── boosting_base ─┬─ calibrated ── adaboost, multiboost
          │           │                                 └─ adaboost_regressor, gradient_boosting
          │           └─ tuned, with search/
          ├─ bagged ──┬─ averaged ── bagging, random_forest
          │           └─ iterated_bagging
          └─ stump

Parts that they share: parameters, tree_parameters, scoring and warm_start; members and stages, which are
`estimators_`; cluster and lazy_results, for Dask. Functions: comparison, bias_variance, conversion, saving.
"""
