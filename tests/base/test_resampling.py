import jax
import numpy as np

from jaxstrijov._base.resampling import fold_of_row

deal = jax.jit(fold_of_row, static_argnames="folds")


def test_folds_are_even_within_strata_and_ignore_padding():
    key, strata = jax.random.key(0), np.arange(43) % 4 == 0
    fold = np.asarray(deal(key, np.ones(43), 5, strata))
    for rows in strata, ~strata, slice(None):
        assert np.ptp(np.bincount(fold[rows], minlength=5)) <= 1
    padded = deal(key, np.pad(np.ones(43), (0, 21)), 5, np.pad(strata, (0, 21)))
    np.testing.assert_array_equal(padded[:43], fold)
    with jax.enable_x64(True):
        np.testing.assert_array_equal(deal(key, np.ones(43), 5, strata), fold)


def test_every_pair_of_rows_shares_a_fold_equally_often():
    keys = jax.random.split(jax.random.key(0), 4000)
    folds = np.asarray(jax.vmap(lambda key: deal(key, np.ones(6), 2))(keys))
    together = (folds[:, :, None] == folds[:, None, :]).mean(axis=0)
    # Two of the five other rows are in a row's fold.
    np.testing.assert_allclose(together[np.triu_indices(6, 1)], 2 / 5, atol=0.03)
