"""How far a measured share may be from the true one."""


def wilson_interval(hits: int, total: int) -> tuple[float, float]:
    """At 95%."""
    from scipy.stats import binomtest  # Slow to import.

    low, high = binomtest(hits, total).proportion_ci(method="wilson")
    return float(low), float(high)
