"""`WhiskerArray`: whiskers on any link of any body in a PyBullet world."""

import math
from collections.abc import Sequence
from dataclasses import astuple
from functools import partial
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from sensorimotor.core.errors import InputError, SimulationError
from sensorimotor.core.jit import kernel
from sensorimotor.core.settings import check_count, finite_array
from sensorimotor.physics.bullet import check_client, check_link, pybullet
from sensorimotor.physics.bullet_shapes import is_maximal
from sensorimotor.physics.solids import UNTURNED
from sensorimotor.physics.spatial import Pose, composed, inverse, seen_from
from sensorimotor.physics.surroundings import Surroundings
from sensorimotor.physics.texture import Texture
from sensorimotor.physics.whiskers import packs, solver
from sensorimotor.physics.whiskers.drawing import Drawing
from sensorimotor.physics.whiskers.solver import Fault
from sensorimotor.physics.whiskers.whisker import Whisker

MAX_WHISKERS = 10_000
SHORTEST_DT = 1e-9
MAX_SUBSTEPS = 10_000_000


class Reading(NamedTuple):
    """The whiskers at the end of a step, with a row for each."""

    moment: NDArray[np.float64]
    """N m that the whisker puts on its base, in the base's frame: twist, and two of bending."""
    force: NDArray[np.float64]
    """N, likewise."""
    contact: NDArray[np.bool_]
    points: NDArray[np.float64]
    """From the base to the tip, in the world."""


class Contact(NamedTuple):
    """Where a whisker really touches something, which no real whisker could tell."""

    whisker: int
    body: int
    link: int
    point: NDArray[np.float64]
    force: NDArray[np.float64]
    """On the whisker. Like the point, it is in the world's frame."""


class WhiskerArray:
    """Whiskers that feel every other body in a PyBullet world, and push back on it.

    `positions` and `orientations` (quaternions) place their bases in the frame of the `link`. They
    start at rest, at an angle of zero. Call `step` once for each step of your own world.
    """

    def __init__(
        self,
        whiskers: Sequence[Whisker],
        *,
        client_id: int,
        body: int,
        link: int = -1,
        positions: ArrayLike | None = None,
        orientations: ArrayLike | None = None,
    ) -> None:
        self.whiskers = _checked(whiskers)
        check_link(client_id, body, link)
        count = len(self.whiskers)
        places = _one_each("positions", positions, (0, 0, 0), count)
        turns = _one_each("orientations", orientations, UNTURNED, count)
        sizes = np.linalg.norm(turns, axis=1, keepdims=True)
        if not sizes.all():
            raise InputError("orientations are quaternions (x, y, z, w), which cannot be zero")
        centre_of_mass = _get_inertial_frame(client_id, body, link)
        self._design = packs.design(
            self.whiskers,
            np.transpose(seen_from(centre_of_mass, places.T)),
            np.transpose(composed(inverse(centre_of_mass[1]), (turns / sizes).T)),
        )
        layout = packs.motion_layout(self._design[1])
        self._statuses, self._pasts, self._clearances, self._touches = motion = [
            np.zeros(*each) for each in layout.values()
        ]
        self._settle, self._advance = (
            partial(cast(Any, each), *self._design, *motion)
            for each in (solver.settle, solver.advance)
        )
        self._longest_dt = MAX_SUBSTEPS * self._design[0]["longest_step"].min()
        self._points_shape = count, self.whiskers[0].segments + 1, 3
        self._surroundings = Surroundings(client_id, (body, link), self._design[0]["reach"].item(0))
        self._drawing: Drawing | None = None
        self.reset()

    def __len__(self) -> int:
        return len(self.whiskers)

    def reset(self, angles: ArrayLike = 0.0) -> Reading:
        """Put the whiskers at rest at `angles`, in the world as it now is."""
        chosen = self._checked_angles(angles)
        self._follow(0.0, travels=False)
        self._settle(self._surroundings.scenery.frames, chosen)
        self._has_failed = False
        return self._read()

    def step(self, angles: ArrayLike, dt: float) -> Reading:
        """Turn the bases steadily to `angles` over `dt` seconds, as the world moved meanwhile.

        Angles are in radians about each base's +z, with one for each whisker or one for all.
        """
        chosen = self._checked_angles(angles)
        if not (isinstance(dt, int | float | np.number) and SHORTEST_DT <= dt < math.inf):
            raise InputError(f"dt must be a number of seconds, from {SHORTEST_DT:g} up; got {dt!r}")
        if dt > self._longest_dt:
            raise InputError(f"dt={dt:g} needs more than the limit of {MAX_SUBSTEPS:,} substeps")
        if self._has_failed:
            raise SimulationError("the last step failed; call reset()")
        mount_jumped, other_jumped = self._follow(float(dt))
        scenery = self._surroundings.scenery
        if mount_jumped:
            self._settle(scenery.frames, chosen)
        elif other_jumped:
            self._clearances.fill(0)
        fault, whisker, shape = self._advance(*scenery, chosen, float(dt))
        if fault:
            raise self._failure(fault, whisker, shape)
        self._surroundings.push_back()
        return self._read()

    def contacts(self) -> list[Contact]:
        """Every true contact at the end of the last step, by whisker and from base to tip."""
        found = [
            Contact(
                int(rod.index[int(touch.lane)]),
                *self._surroundings.link_of(int(touch["shape"])),
                touch.point.copy(),
                touch.force.copy(),
            )
            for rod, status, touches in zip(
                self._design[0], self._statuses, self._touches, strict=True
            )
            for touch in touches[: int(status.touches)]
        ]
        return sorted(found, key=lambda contact: contact.whisker)

    def draw(self) -> None:
        """Show the whiskers as they now are, in PyBullet's window and camera images."""
        check_client(self._surroundings.client_id)
        if self._drawing is None:
            self._drawing = Drawing(self._surroundings.client_id, self.whiskers)
        self._drawing.show(self._read().points)

    def set_texture(self, body: int, texture: Texture | None) -> None:
        """Give a body's surfaces a profile, along the x axis of each of its shapes."""
        if not isinstance(texture, Texture | None):
            raise InputError(f"expected a Texture or None, got {texture!r}")
        check_link(self._surroundings.client_id, body, -1)
        self._surroundings.set_texture(body, astuple(texture) if texture else [0.0])

    def _checked_angles(self, angles: ArrayLike) -> NDArray[np.float64]:
        chosen = np.empty(len(self.whiskers))
        try:
            chosen[...] = angles
        except TypeError, ValueError:
            raise InputError(f"expected {len(chosen)} angles, or one, got {angles!r}") from None
        if not _are_angles(chosen):
            raise InputError(f"angles must be finite, and in radians; got {angles!r}")
        return chosen

    def _follow(self, duration: float, travels: bool = True) -> tuple[bool, bool]:
        try:
            if not travels:  # after restoreState, PyBullet does not know what is near
                pybullet.performCollisionDetection(self._surroundings.client_id)
            return self._surroundings.follow(duration, travels)
        except pybullet.error as error:
            raise InputError(f"the whiskers' PyBullet world does not answer: {error}") from None

    def _read(self) -> Reading:
        count = len(self.whiskers)
        reading = Reading(
            np.empty((count, 3)),
            np.empty((count, 3)),
            np.empty(count, bool),
            np.empty(self._points_shape),
        )
        solver.read_loads(self._design[0], self._statuses, self._touches, *reading[:3])
        solver.read_points(self._design[0], self._statuses, self._pasts, reading.points)
        return reading

    def _failure(self, fault: int, whisker: int, shape: int) -> Exception:
        self._has_failed = True
        if fault != Fault.UNSOLVED:
            where = "has its base inside" if fault == Fault.BASE_INSIDE else "passes right through"
            body = self._surroundings.link_of(shape)[0]
            return SimulationError(f"whisker {whisker} {where} body {body}")
        (pack,) = (sorted(set(lanes)) for lanes in self._design[0]["index"] if whisker in lanes)
        suspects = " or ".join(f"{each:.0f}" for each in pack)
        return SimulationError(
            f"the motion of whisker {suspects} has no solution: it is trapped, "
            "or is moved too violently for so little damping"
        )


def _checked(whiskers: Sequence[Whisker]) -> tuple[Whisker, ...]:
    if not isinstance(whiskers, Sequence) or not all(isinstance(w, Whisker) for w in whiskers):
        raise InputError("whiskers must be a list of Whisker objects")
    check_count("the number of whiskers", len(whiskers), 1, MAX_WHISKERS)
    if len({whisker.segments for whisker in whiskers}) > 1:
        raise InputError("all the whiskers of an array must have the same number of segments")
    return tuple(whiskers)


def _get_inertial_frame(client_id: int, body: int, link: int) -> Pose:
    """Return the pose of the link's centre of mass in the link's frame."""
    if is_maximal(client_id, body):
        return (0.0, 0.0, 0.0), UNTURNED
    return pybullet.getDynamicsInfo(body, link, client_id)[3:5]


def _one_each(name: str, given: Any, default: Sequence[float], count: int) -> NDArray:
    if given is None:
        return np.tile(np.array(default, float), (count, 1))
    return finite_array(name, given, (count, len(default)))


@kernel
def _are_angles(angles: NDArray) -> bool:
    for angle in angles:  # noqa: SIM110
        if not abs(angle) < 1e4:
            return False
    return True
