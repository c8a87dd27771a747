"""Does a short formula beat tuned BM25 here, and what would the search engine need?

The collection is generated. For your own, use `ranking.read_collection(folder)`.
"""

import matplotlib.pyplot as plt

from jaxstrijov import ranking

found = ranking.discover(ranking.generate_collection())
print(found)
print(f"\nAs a scripted similarity:\n{ranking.to_painless(found.best)}")
found.plot()
plt.savefig("ranking_formula.png", dpi=150)
