"""How the solver holds whiskers: in packs of eight, with a lane for each."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sensorimotor.core.jit import Record
from sensorimotor.core.lanes import LANES
from sensorimotor.core.records import record_type
from sensorimotor.physics.whiskers.whisker import Whisker, chain_of

STEPS_PER_PERIOD = 18
"""Of the first resonance. It then rings about 2% slow."""
HISTORY = 3

_NUMBER, _VECTOR, _TURN = (LANES,), (3, LANES), (4, LANES)

ROD = record_type(
    {
        **dict.fromkeys(["index", "length", "friction", "relaxation_time"], _NUMBER),
        "position": _VECTOR,
        "turn": _TURN,
        **dict.fromkeys(["count", "longest_step", "reach"], ()),
    }
)
"""What is fixed about a pack. `index` is each whisker's place in its array; `count` lanes are used.

`position` and `turn` are on the mount, from whose origin no whisker can get further than `reach`.
"""

NODE = record_type(
    dict.fromkeys(["chord", "axis"], _VECTOR)
    | dict.fromkeys(["radius", "mass", "stiffness"], _NUMBER)
)
"""What is fixed about a node, its joint and the segment beyond it. Vectors are those at rest."""

STATUS = record_type(
    dict.fromkeys(["angle"], _NUMBER)
    | dict.fromkeys(["moment", "force"], _VECTOR)
    | dict.fromkeys(["newest", "last_step", "step_before", "touches"], ())
)
"""`newest` is the row of the pack's past that holds the present."""

PAST = record_type(dict.fromkeys(["position", "velocity", "bend"], _VECTOR))
"""A node at one time. `bend` is its joint's rotation from rest, in the frame before the joint."""

TOUCH = record_type(
    dict.fromkeys(["lane", "place", "shape", "mode", "slide"], ())
    | dict.fromkeys(["heading", "force", "point"], (3,))
)
"""A contact that bore a load at the end of the last substep."""

WORK = record_type(
    {
        **dict.fromkeys(["position", "chord", "bend", "shift", "bend_change"], _VECTOR),
        **dict.fromkeys(["velocity_lag", "acceleration_lag", "bend_lag", "own_turn"], _VECTOR),
        **dict.fromkeys(["turn_gain", "shift_gain"], (3, *_VECTOR)),
        **dict.fromkeys(["travel", "room"], _NUMBER),
        "turn": _TURN,
        "is_touched": _NUMBER,
        "load": (5, 3, *_VECTOR),
    }
)
"""A node during a substep. `turn` is that of the segment before it, from rest."""


class Pack(NamedTuple):
    rod: Record
    nodes: NDArray
    status: Record
    past: NDArray
    clearances: NDArray
    """For each segment, a distance within which there is nothing to touch."""
    touches: NDArray
    work: NDArray


def design(
    whiskers: Sequence[Whisker], positions: NDArray, orientations: NDArray
) -> tuple[NDArray, NDArray]:
    """The `ROD` of each pack and its `NODE`s. Whiskers that need like substeps share a pack."""
    chains = [chain_of(whisker) for whisker in whiskers]
    resonances = np.array([chain.resonance for chain in chains])
    order = np.argsort(-resonances, kind="stable")
    lanes = np.pad(order, (0, -len(order) % LANES), "edge").reshape(-1, LANES)

    def packed(values: Sequence | NDArray) -> NDArray:
        return np.moveaxis(np.asarray(values)[lanes], 1, -1)

    rods = np.zeros(len(lanes), ROD)
    rods["index"], rods["position"], rods["turn"] = lanes, packed(positions), packed(orientations)
    rods["length"] = packed([whisker.length for whisker in whiskers])
    rods["friction"] = packed([whisker.friction for whisker in whiskers])
    rods["relaxation_time"] = packed([2 * each.damping_ratio for each in whiskers] / resonances)
    rods["count"] = np.minimum(len(order) - LANES * np.arange(len(lanes)), LANES)
    rods["longest_step"] = math.tau / STEPS_PER_PERIOD / packed(resonances).max(axis=1)
    rods["reach"] = (np.linalg.norm(rods["position"], axis=1) + rods["length"]).max()

    chords = np.diff([chain.points for chain in chains], axis=1)
    nodes = np.zeros((len(lanes), len(chains[0].points)), NODE)
    nodes["chord"][:, :-1] = packed(chords)
    nodes["axis"][:, :-1] = packed(chords / np.linalg.norm(chords, axis=2, keepdims=True))
    nodes["radius"] = packed([chain.radii for chain in chains])
    nodes["mass"] = packed([chain.masses for chain in chains])
    nodes["stiffness"] = packed([chain.stiffnesses for chain in chains])
    return rods, nodes


def motion_layout(nodes: NDArray) -> dict[str, tuple[tuple[int, ...], np.dtype]]:
    """The shape and type of each array that changes as the whiskers move."""
    packs, count = nodes.shape
    return {
        "statuses": ((packs,), STATUS),
        "pasts": ((packs, HISTORY, count), PAST),
        "clearances": ((packs, count - 1, LANES), np.dtype(float)),
        "touches": ((packs, 4 * count), TOUCH),
    }
