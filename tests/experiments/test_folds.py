import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from bnlab.errors import BnlabError
from bnlab.experiments.splits.resampling import assign_folds, grouped_folds, stratified_folds


@given(sizes=st.lists(st.integers(1, 30), min_size=2, max_size=6), folds=st.integers(2, 10))
def test_folds_are_even_in_size_and_in_every_class(sizes, folds):
    truth = np.repeat(np.arange(len(sizes)), sizes)
    for assignment in stratified_folds(truth, folds, repeats=2, random_state=0):
        for rows in (assignment, *(assignment[truth == label] for label in range(len(sizes)))):
            assert np.ptp(np.bincount(rows, minlength=folds)) <= 1


def test_the_seed_decides_the_folds_and_repeats_differ():
    first, again, other = (stratified_folds(np.arange(50) % 2, 5, 2, seed) for seed in (0, 0, 1))
    assert (first == again).all()
    assert (first != other).any()
    assert (first[0] != first[1]).any()


@given(seed=st.integers(0, 999), n_groups=st.integers(5, 60), folds=st.integers(2, 5))
def test_no_group_is_split_and_no_fold_is_empty(seed, n_groups, folds):
    random = np.random.default_rng(seed)
    groups = np.repeat(np.arange(n_groups), random.integers(1, 9, n_groups))
    truth = random.integers(3, size=len(groups))
    for assignment in grouped_folds(truth, groups, folds, 2, seed):
        assert len(set(zip(groups, assignment, strict=True))) == n_groups
        assert set(assignment) == set(range(folds))


def test_groups_of_one_class_each_are_stratified():
    groups = np.arange(120) // 3
    truth = (groups < 10).astype(int)
    (assignment,) = grouped_folds(truth, groups, 5, 1, 0)
    assert np.bincount(assignment[truth == 1]).tolist() == [6] * 5
    assert np.bincount(assignment).tolist() == [24] * 5


def from_file(tmp_path, content, kept=(True,) * 4, repeats=1):
    (tmp_path / "folds.txt").write_bytes(content)
    return assign_folds(tmp_path / "folds.txt", repeats, np.zeros(4), np.array(kept), 0).tolist()


@pytest.mark.parametrize(
    "content",
    [
        b"0\n1\n1\n0\n",
        b"1\r\n2\r\n2\r\n1",
        b"\xef\xbb\xbffold\n0\n1\n\n1\n0\n",
        "0\n1\n1\n0\n".encode("utf-16"),
        b'0.0\n1e0\n"1"\n0,\n',
    ],
)
def test_a_folds_file_as_people_save_it(tmp_path, content):
    assert from_file(tmp_path, content) == [[0, 1, 1, 0]]


def test_columns_are_repeats_and_rows_without_a_class_keep_their_lines(tmp_path):
    kept = (True, False, True, True)
    assert from_file(tmp_path, b"0 1\n0 0\n1 0\n1 1\n", kept) == [[0, 1, 1], [1, 0, 1]]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"0\n1\n0\n", "3 rows, but the table has 4"),
        (b"", "0 rows"),
        (b"0\n1\nx\n0\n", "Line 3 .* is 'x'"),
        (b"0\n1\n1 0\n0\n", "Line 3 .* has 2 numbers"),
        (b"0\n1\n0.5\n0\n", "whole number"),
        (b"3\n3\n3\n3\n", "every row in one fold"),
        (b"0,0\n1,1\n2,0\n3,1\n", "2 folds in one column and 4 in another"),
    ],
)
def test_a_wrong_folds_file_is_explained(tmp_path, content, cause):
    with pytest.raises(BnlabError, match=cause):
        from_file(tmp_path, content)
