"""95% confidence intervals."""

from __future__ import annotations

from math import isfinite, sqrt
from typing import Any

_Z = 1.959964
# Student's t for 1 to 4 degrees of freedom. From 5, the series in `_t` is right to 0.01.
_T_FOR_FEW = (12.706, 4.303, 3.182, 2.776)


def wilson(share: Any, count: Any) -> tuple[Any, Any]:
    """For a proportion. It takes numbers or polars expressions."""
    pull = _Z**2 / count
    reach = _Z * (share * (1 - share) / count + pull / count / 4) ** 0.5
    return (share + pull / 2 - reach) / (1 + pull), (share + pull / 2 + reach) / (1 + pull)


def student(mean: float, deviation: float | None, count: int) -> tuple[float, float] | None:
    """For a mean. None if the scores show no spread to estimate it from."""
    if not deviation or not isfinite(deviation):
        return None
    reach = _t(count - 1) * deviation / sqrt(count)
    return mean - reach, mean + reach


def _t(freedom: int) -> float:
    if freedom <= len(_T_FOR_FEW):
        return _T_FOR_FEW[freedom - 1]
    first, second = (_Z**3 + _Z) / 4, (5 * _Z**5 + 16 * _Z**3 + 3 * _Z) / 96
    third = (3 * _Z**7 + 19 * _Z**5 + 17 * _Z**3 - 15 * _Z) / 384
    return _Z + first / freedom + second / freedom**2 + third / freedom**3
