"""From a pilot with eight costly markers: which to keep, and how many patients to recruit?"""

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from jaxstrijov import logistic, samplesize

rng = np.random.default_rng(0)
names = ["CRP", "IL-6", "TNF", "ferritin", "D-dimer", "troponin", "albumin", "lactate"]
X = pd.DataFrame(rng.normal(size=(160, 8)) + 0.5 * rng.normal(size=(160, 1)), columns=names)
logits = -1 + 0.9 * X["IL-6"] + 0.7 * X["lactate"] - 0.6 * X["albumin"]
relapse = pd.Series(np.where(logits + rng.logistic(size=160) > 0, "yes", "no"), name="relapse")

search = logistic.search_subsets(X, relapse, criterion="bic")
print(f"The pilot favours {', '.join(search.best)}.")
print(f"Their AUC looks like {search.apparent_auc:.2f}; expect {search.honest_auc:.2f}.\n")

# All eight markers count toward the size, because all eight were candidates.
answer = samplesize.recommend(X, relapse)
print(answer)

_, (left, right) = plt.subplots(1, 2, figsize=(11, 4.2), layout="constrained")
shares = search.to_frame("features").iloc[::-1]
left.barh(shares["feature"], shares["share_of_folds"])
left.set(xlabel="Share of cross-validation folds that choose the marker", title="Which markers")
answer.plot(right).set_title("How many patients")
plt.savefig("pilot_study.png", dpi=150)
