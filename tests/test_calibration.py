"""A small, seeded part of the calibration benchmark."""

import pytest

from benchmarks.calibration import POWER, rates, simulations

SIMULATIONS = {(each.part, each.name): each for each in simulations()}


@pytest.mark.parametrize(
    ("part", "name", "runs", "least_power"),
    [
        ("splits", "10 folds, near perfect", 25, 0.9),
        ("splits", "time order, 5 periods", 40, 0),
        ("bars", "10 folds", 8, 0),
        ("majority", "leave-one-out, two-state columns", 30, 0),
        ("verdicts", "noise, each row three times", 15, 0),
        ("studies", "8 tables, 2 models", 30, 0.5),
        ("categories", "1000 rows, 3 × 3 given 27, evenness 1000", 200, 0.4),
        ("numbers", "cnc, skewed, 40 rows", 150, 0.2),
        ("numbers", "cnn, mostly zero, 400 rows", 150, 0.1),
        ("graphs", "check_structure, 500 rows, evenness 3", 30, 0.7),
        ("sampling", "likelihood weighting, a rare disease, 10000 samples", 100, 1),
    ],
)
def test_a_claim_holds_and_a_real_difference_is_found(part, name, runs, least_power):
    found = rates(SIMULATIONS[part, name], runs)
    assert found[found["fails"]].empty
    assert (found.loc[found["kind"] == POWER, "rate"] >= least_power).all()
