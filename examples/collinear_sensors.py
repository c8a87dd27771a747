"""Which of a boiler's sensors repeat the others, and which should go first?"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from jaxstrijov import collinearity

rng = np.random.default_rng(0)
inlet, load, flow, humidity = rng.normal(size=(4, 300))


def sensor(truth, error):
    return truth + error * rng.normal(size=len(truth))


X = pd.DataFrame(
    {
        "inlet °C": 40 + sensor(4 * inlet, 0.1),
        "outlet °C": 70 + sensor(4 * inlet + 6 * load, 0.1),
        "rise K": 30 + sensor(6 * load, 0.3),
        "flow": 12 + sensor(flow, 0.05),
        "pump rpm": 1500 + sensor(120 * flow, 30),
        "humidity": 55 + 10 * humidity,
    }
)
X["outlet °F"] = 1.8 * X["outlet °C"] + 32
fuel = sensor(3 * load + flow, 0.5)

found = collinearity.diagnose(X, y=fuel, order=True)
print(found, end="\n\n")

kept = X
for position in found.removal_order:
    if not collinearity.diagnose(kept).multicollinear().any():
        break
    kept = kept.drop(columns=X.columns[position])
print(f"Removing in that order until no VIF is above 5 leaves: {', '.join(kept.columns)}.")

found.plot()
plt.savefig("collinear_sensors.png", dpi=150)
