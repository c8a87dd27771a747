"""The seasonal period of one long series."""

import numpy as np
import scipy.fft

LONGEST_PERIOD = 2048
# A period must repeat this often, and its autocorrelation must reach this and stand out from noise.
_LEAST_REPEATS, _LEAST_CORRELATION, _STANDARD_ERRORS = 4, 0.3, 4
# A shorter period wins if its misfit is within this share of the least.
_NEARLY_AS_GOOD, _ROUNDING = 0.25, 1e-9


def find_period(values: np.ndarray) -> int:
    """The shortest lag at which the changes repeat about as well as at any, or 1 if they do not.

    So a week beats its days if weekends differ, but two weeks do not beat one.
    """
    changes = np.diff(values)
    changes, count = changes - changes.mean(), len(changes)
    size = scipy.fft.next_fast_len(2 * count)
    lag = np.arange(min(len(values) // _LEAST_REPEATS, LONGEST_PERIOD) + 2)[:count]
    products = scipy.fft.irfft(np.abs(scipy.fft.rfft(changes, size)) ** 2, size)[lag]
    head, tail = (np.cumsum(side**2)[count - 1 - lag] for side in (changes, changes[::-1]))
    # One less the correlation of the changes with those `lag` steps earlier.
    misfit = 1 - 2 * products / np.where(head + tail > 0, head + tail, np.inf)
    noise = _STANDARD_ERRORS / np.sqrt(count)
    inner, before, after = misfit[2:-1], misfit[1:-2], misfit[3:]
    dips = (inner < before) & (inner <= after) & (1 - inner > max(_LEAST_CORRELATION, noise))
    if not dips.any():
        return 1
    near = inner <= inner[dips].min() * (1 + max(_NEARLY_AS_GOOD, noise)) + _ROUNDING
    return int(lag[2:-1][dips & near][0])
