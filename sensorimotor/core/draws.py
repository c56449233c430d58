"""Counter-based random numbers: a draw is a pure function of its key and its index.

There is no generator state to save, share or advance, so a draw cannot depend on the batch size
or on how long earlier trials lasted. The hash is SplitMix64 (Steele, Lea & Flood 2014).
"""

import math

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.jit import formula, kernel

_GOLDEN_GAMMA = np.uint64(0x9E3779B97F4A7C15)
_LAYERS = 256
_TAIL_START = 3.6541528853610088
_LAYER_AREA = 4.928673233974655e-3


@formula
def _hash(key: int, index: int) -> np.uint64:
    bits = np.uint64(key) + (np.uint64(index) + np.uint64(1)) * _GOLDEN_GAMMA
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@kernel
def subkey(key: int, index: int) -> int:
    """The key of an independent stream within `key`."""
    return np.int64(_hash(key, index))  # type: ignore[return-value]


@kernel
def trial_key(seed: int, trial: int, stream: int) -> int:
    """The key of one `Stream` in one trial."""
    return subkey(subkey(subkey(0, seed), trial), stream)


@kernel
def uniform(key: int, index: int) -> float:
    """A draw from [0, 1)."""
    return np.int64(_hash(key, index) >> np.uint64(11)) * 2.0**-53


def _ziggurat_widths() -> NDArray[np.float64]:
    """Half-widths of equal-area layers that stack up to cover exp(-x^2 / 2)."""
    widths = [_LAYER_AREA / math.exp(-(_TAIL_START**2) / 2), _TAIL_START]
    while len(widths) < _LAYERS:
        top = math.exp(-(widths[-1] ** 2) / 2) + _LAYER_AREA / widths[-1]
        widths.append(math.sqrt(-2 * math.log(top)))
    return np.array([*widths, 0.0])


_WIDTHS = _ziggurat_widths()
_HEIGHTS = np.exp(-(_WIDTHS**2) / 2)


@formula
def _point_in_layer(bits: int) -> tuple[int, float]:
    layer = bits & (_LAYERS - 1)
    return layer, (bits >> 11) * 2.0**-52 * _WIDTHS[layer]


@kernel
def _normal_beyond_core(bits: int) -> float:
    while True:
        layer, value = _point_in_layer(bits)
        if abs(value) < _WIDTHS[layer + 1]:
            return value
        if layer == 0:
            while True:
                excess = -math.log1p(-uniform(bits, 0)) / _TAIL_START
                if -2 * math.log1p(-uniform(bits, 1)) > excess**2:
                    return math.copysign(_TAIL_START + excess, value)
                bits = subkey(bits, 2)
        height = _HEIGHTS[layer] + uniform(bits, 0) * (_HEIGHTS[layer + 1] - _HEIGHTS[layer])
        if height < math.exp(-(value**2) / 2):
            return value
        bits = subkey(bits, 2)


@kernel
def normal(key: int, index: int) -> float:
    """A standard normal draw, by the ziggurat method (Marsaglia & Tsang 2000)."""
    bits = subkey(key, index)
    layer, value = _point_in_layer(bits)
    return value if abs(value) < _WIDTHS[layer + 1] else _normal_beyond_core(bits)
