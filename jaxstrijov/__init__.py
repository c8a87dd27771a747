"""Choose simple, interpretable models with JAX, on a CPU or GPU.

Each question has its own package: `from jaxstrijov import collinearity, selection, stresstest`.
Importing this module alone loads none of them, so the command line starts at once.
"""

from jaxstrijov._base.status import Status

__all__ = ["Status"]
