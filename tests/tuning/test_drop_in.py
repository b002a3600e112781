from sklearn.utils.estimator_checks import parametrize_with_checks

import upweight as uw


def expected_failures(estimator):
    return {"check_class_weight_classifiers": "a pure leaf keeps its class, however light"}


@parametrize_with_checks(
    [uw.AdaBoostClassifierCV(cv=2, n_estimators=12), uw.AdaBoostRegressorCV(cv=2, n_estimators=12)],
    expected_failed_checks=expected_failures,
)
def test_estimator_checks(estimator, check):
    check(estimator)
