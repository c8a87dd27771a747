"""Sizes below which no study is recommended, because a mean calibration slope can hide failure.

With few parameters the slope is near 1 on average even where single studies hold a handful of
events, or show nothing.
"""

import math

from scipy.special import chdtri

from jaxstrijov.samplesize._answer import whole
from jaxstrijov.samplesize._formulas import RILEY_Z, riley
from jaxstrijov.samplesize._pilot import SIGNAL_LEVEL, noncentrality

RARE = "share of the rarer class to within a third of itself"
WORDS = "with floors on optimism, overall risk and signal"

# Riley's margin of 0.05 says little about a risk of 0.03. This one is the tighter below 0.15, and
# asks for 29 to 35 patients in the rarer class.
_RELATIVE_MARGIN = 1 / 3
# As many studies must show a signal as must have a fit.
_POWER = 0.9


def floors(parameters: int, prevalence: float, r2: float) -> dict[str, int]:
    """Each floor by its name, for a model with this Cox-Snell R²."""
    published = riley(parameters=parameters, prevalence=prevalence, r2=r2).parts
    rarer = min(prevalence, 1 - prevalence)
    # Each patient adds -log(1 - r2) to the noncentrality of the likelihood-ratio test.
    signal = noncentrality(chdtri(parameters, SIGNAL_LEVEL), parameters, 1 - _POWER)
    return {
        "optimism of R² at most 0.05 (Riley)": published["optimism"],
        "overall risk to within 0.05 (Riley)": published["overall risk"],
        RARE: whole((RILEY_Z / _RELATIVE_MARGIN) ** 2 * (1 - rarer) / rarer),
        f"a significant model in {_POWER:.0%} of studies": whole(signal / -math.log1p(-r2)),
    }
