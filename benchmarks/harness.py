"""What every benchmark shares: timing, and one row of the table."""

import dataclasses
import time

import joblib


def seconds(job):
    began = time.perf_counter()
    job()
    return time.perf_counter() - began


def best_seconds(job, repeats=5):
    """The fastest of a few warm runs, which is the least disturbed one."""
    return min(seconds(job) for _ in range(repeats))


@dataclasses.dataclass
class Row:
    """Seconds for one item on each side, and for our whole first call with its compilation."""

    job: str
    peer: str
    peer_seconds: float
    peer_on_all_cores: float
    seconds: float
    first_call: float
    count: int

    HEADER = (
        "| job | peer | peer's time | peer on all cores | our time | ratio | our first call "
        "| we win from |\n|---|---|--:|--:|--:|--:|--:|--:|"
    )

    def __str__(self):
        compilation = max(self.first_call - self.count * self.seconds, 0)
        gain = self.peer_seconds - self.seconds
        wins_from = f"{compilation / gain + 1:,.0f}" if gain > 0 else "never"
        times = map(duration, (self.peer_seconds, self.peer_on_all_cores, self.seconds))
        ratio = f"**{self.peer_seconds / self.seconds:.1f}x**"
        first = f"{self.first_call:.1f} s for {self.count:,}"
        return f"| {' | '.join([self.job, self.peer, *times, ratio, first, wins_from])} |"


def duration(value, digits=3):
    value = float(f"{value:.{digits}g}")
    scale, unit = (1, "s") if value >= 1 else (1e3, "ms") if value >= 1e-3 else (1e6, "µs")
    return f"{value * scale:g} {unit}"


def compare(job, ours, count, peer_name, peer, peer_items, agree):
    """Time `ours()`, which does `count` items, beside `peer(item)` in a loop over `peer_items`.

    `agree(our_result, peer_results)` must raise unless both sides computed the same thing.
    """
    results = []
    first_call = seconds(lambda: results.append(ours()))
    agree(results.pop(), [peer(item) for item in peer_items])
    warm = best_seconds(ours)
    serial = best_seconds(lambda: [peer(item) for item in peer_items], repeats=3)
    with joblib.Parallel(n_jobs=-1) as pool:
        parallel = best_seconds(lambda: pool(map(joblib.delayed(peer), peer_items)), repeats=3)
    share = len(peer_items)
    return Row(job, peer_name, serial / share, parallel / share, warm / count, first_call, count)
