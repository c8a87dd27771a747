"""Which columns depend on which, how strongly, and how many of a model's features are redundant."""

from jaxstrijov.collinearity._diagnosis import Diagnosis, dependencies, diagnose
from jaxstrijov.collinearity._redundancy import Redundancy, redundancy
from jaxstrijov.collinearity._removal import removal_order

__all__ = ["Diagnosis", "Redundancy", "dependencies", "diagnose", "redundancy", "removal_order"]
