"""Structured arrays of floats, whose fields compiled and plain code both read as attributes."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray


@cache
def interned(dtype: np.dtype) -> np.dtype:
    """One object for all equal types. Given another, Numba compares every field at every call."""
    return dtype


def _record_of(fields: list[Any]) -> np.dtype:
    return interned(np.dtype((np.record, np.dtype(fields, align=True))))


def record_type(shapes: Mapping[str, tuple[int, ...]]) -> np.dtype:
    """A record with a field of floats for each named shape."""
    fields = [(name, np.float64, shape) for name, shape in shapes.items()]
    return _record_of(fields)


def as_record(values: Mapping[str, Any]) -> NDArray:
    """An array of one record that holds `values`. Whole numbers stay whole."""
    arrays = {name: np.asarray(value) for name, value in values.items()}
    fields = [(name, array.dtype, array.shape) for name, array in arrays.items()]
    return np.array([tuple(arrays.values())], _record_of(fields))


def as_rows(records: NDArray) -> NDArray[np.float64]:
    """The same memory as records of floats, with a row for each."""
    return np.ndarray((len(records), records.itemsize // 8), np.float64, records)
