"""Which feature selector survives collinear data? The stress test of Katrutsa and Strijov."""

from jaxstrijov.stresstest._designs import DESIGNS, Design, Sample, autoregressive, design, mixture
from jaxstrijov.stresstest._planted import planted
from jaxstrijov.stresstest._replicate import Scores, replicate
from jaxstrijov.stresstest._result import StressTest
from jaxstrijov.stresstest._run import paper, run

__all__ = [
    "DESIGNS",
    "Design",
    "Sample",
    "Scores",
    "StressTest",
    "autoregressive",
    "design",
    "mixture",
    "paper",
    "planted",
    "replicate",
    "run",
]
