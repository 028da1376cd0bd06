"""The estimator protocol."""

from sklearn.utils.estimator_checks import parametrize_with_checks

from fasttree import HistGradientBoostingClassifier, HistGradientBoostingRegressor

_ROWS_ARE_COUNTED = dict.fromkeys(
    [f"check_sample_weight_equivalence_on_{kind}_data" for kind in ("dense", "sparse")],
    "A row is held back, drawn and counted in a leaf as one, whatever it weighs.",
)


@parametrize_with_checks(
    [HistGradientBoostingClassifier(), HistGradientBoostingRegressor()],
    expected_failed_checks=lambda _: _ROWS_ARE_COUNTED,
)
def test_estimator_checks(estimator, check):
    check(estimator)
