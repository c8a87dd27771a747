"""What tells a faulty pump's pressure trace from a sound one's? Two shapelets find out."""

import matplotlib.pyplot as plt
import numpy as np

from jaxstrijov import features

rng = np.random.default_rng(0)


def traces(count):
    """One stroke at a random time. A faulty valve cuts a notch in its peak."""
    faulty = np.arange(count) % 2
    time = np.arange(96) - rng.uniform(20, 76, (count, 1))
    stroke = rng.uniform(2, 4, (count, 1)) * np.exp(-((time / 8) ** 2))
    notch = 0.5 * faulty[:, None] * np.exp(-((time / 2.5) ** 2))
    return stroke * (1 - notch) + 0.35 * rng.normal(size=time.shape), faulty


(X, y), (new, truth) = traces(120), traces(400)
figure, axes = plt.subplots(1, 3, figsize=(11, 3.2), sharey=True, layout="constrained")
for row, name, colour in ((0, "sound", "grey"), (1, "faulty", "black")):
    axes[0].plot(X[row], color=colour, label=name, linewidth=1)
axes[0].set(title="Two traces", xlabel="time", ylabel="pressure")
axes[0].legend(frameon=False)

for ax, name, steps in ((axes[1], "At the start", 0), (axes[2], "Learnt", 200)):
    model = features.fit(X, y, [features.shapelets(2, length=24)], steps=steps)
    accuracy = np.mean(model.predict(new) == truth)
    print(f"{name}: accuracy {accuracy:.2f} on new traces")
    known = model.extractor.blocks[0].learnt.vocabulary
    patterns = known["centre"] + known["scale"] * model.parameters[0]["patterns"][:, 0]
    for pattern, coef in zip(patterns, model.coef[0], strict=True):
        ax.plot(pattern, label=f"a close match means {'sound' if coef > 0 else 'faulty'}")
    ax.set(title=f"{name}: accuracy {accuracy:.2f}", xlabel="time")
    ax.legend(frameon=False)
plt.savefig("learn_shapelets.png", dpi=150)
