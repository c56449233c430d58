"""Localisation and mapping by touch: a particle filter with a map for each particle.

A plain filter draws each particle's motion blindly, and touch is too sparse to keep enough of them
alive. So, as in FastSLAM 2.0 (Montemerlo et al. 2003), each particle carries its motion as a
Gaussian until it next touches something, corrects that against its own map, and only then draws a
pose. The Gaussian includes how much the odometry veers, which is most of its error. Touches are
matched only with old parts of the map, since the part just drawn has drifted with the robot.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import Field

from sensorimotor.controllers.exploring import occupancy
from sensorimotor.controllers.sequential import posterior
from sensorimotor.core.draws import normal, subkey, uniform
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.records import as_record, record_type
from sensorimotor.core.seeds import check_seed
from sensorimotor.core.settings import Settings, finite_array
from sensorimotor.physics import planar
from sensorimotor.physics.planar import Vector

MAX_MAP_BYTES = 8_000_000_000
_PARTICLE = record_type(
    {"mean": (4,), "covariance": (4, 4), "gain": (4,), "log_weight": (), "fit": ()}
)
"""The Gaussian is over x, y, heading and veer."""
_OLD_AFTER = 1.5
"""Metres of travel."""
_STRAY = 0.25
"""The likelihood of a touch that fits nothing, where one on unknown ground has 1."""
_WHISK_WORTH = 0.5
"""In independent touches. Whisks share their errors with each other, and with the map."""
_SPREAD = 0.7
"""Of the drawn poses, against the belief's. One particle's map survives, with all that it drew."""
_LOST_BELOW = 0.35
_RECENT_TOUCHES = 60


class FilterSettings(Settings):
    particles: int = Field(200, ge=1, le=100_000)
    """Each has a map of its own."""
    cell: float = Field(0.03, gt=0)
    """The side of the maps' cells, in metres."""
    extent: float = Field(9.0, gt=0)
    """The side of the square maps, which are centred on x = y = 0."""
    touch_sd: float = Field(0.02, gt=0)
    """Of a contact point against the map, in metres."""
    distance_sd: float = Field(0.003, ge=0)
    """Of odometry's distance, after a metre."""
    heading_sd: float = Field(0.025, ge=0)
    """Of its heading, in radians, after a metre."""
    spin_sd: float = Field(0.007, ge=0)
    """Of its heading, after turning by a radian."""
    veer_sd: float = Field(0.015, ge=0)
    """Of its steady drift in heading, in radians for each metre."""


class TactileSlam:
    """Call `update` about once a whisk, with odometry's pose and what was felt since the last call.

    Poses are (x, y, heading). The map's frame is odometry's, as it was at the first update.
    """

    def __init__(self, seed: int = 0, **settings: Any) -> None:
        self.settings = chosen = FilterSettings.check(settings, "filter setting")
        side = math.ceil(chosen.extent / chosen.cell)
        if chosen.particles * side**2 * occupancy.CELL.itemsize > MAX_MAP_BYTES:
            raise InputError(f"those maps need more than the limit of {MAX_MAP_BYTES // 10**9} GB")
        self._key, self._constants = subkey(0, check_seed(seed)), as_record(dict(chosen))
        self._maps = occupancy.blank_maps(chosen.particles, side)
        self._particles = np.zeros(chosen.particles, _PARTICLE)
        self._particles["covariance"][:, 3, 3] = chosen.veer_sd**2
        self._weights = np.full(chosen.particles, 1 / chosen.particles)
        self._odometry: NDArray | None = None
        self._travel, self._rows = 0.0, slice(side, 0)
        """Only these rows of the maps have been written, so only they are copied."""
        self.agreement = 1.0
        """The share of recent touches on mapped ground that fitted the map."""

    def update(
        self, odometry: ArrayLike, contacts: ArrayLike = (), free: ArrayLike = ()
    ) -> NDArray:
        """Returns the `pose`. The points touched and swept freely are in the robot's frame."""
        now = finite_array("odometry", odometry, (3,))
        touched, swept = self._points("contacts", contacts), self._points("free", free)
        extent, before = self.settings.extent, self._odometry
        if np.abs(now[:2] if before is None else now[:2] - before[:2]).max() > extent / 2:
            raise InputError(f"odometry jumps off the map, whose extent is {extent} m")
        if self._odometry is None:
            self._particles["mean"][:, :3] = self._odometry = now
        ahead, left = planar.rotated(
            now[:2] - self._odometry[:2], planar.heading(-self._odometry[2])
        )
        motion = ahead, left, _wrapped(now[2] - self._odometry[2])
        self._odometry, self._key = now, subkey(self._key, 0)
        self._travel += math.hypot(ahead, left)
        ages = int(10 * self._travel), int(10 * (self._travel - _OLD_AFTER))
        _update(
            self._particles, self._maps, self._constants, motion, touched, swept, ages, self._key
        )
        self._widen_rows(np.abs(np.append(touched, swept)).max(initial=0) * math.sqrt(2))
        self._weights = posterior(self._particles["log_weight"])
        if not math.isnan(fit := self._particles["fit"][self._weights.argmax()]):
            self.agreement += min(len(touched) / _RECENT_TOUCHES, 1) * (fit - self.agreement)
        if 1 / np.square(self._weights).sum() < len(self._weights) / 2:
            self._resample()
        return self.pose

    @property
    def pose(self) -> NDArray:
        """The mean over the particles. The heading counts whole turns."""
        return self._weights @ self._particles["mean"][:, :3]

    @property
    def covariance(self) -> NDArray:
        """Of the pose, among the particles and within each."""
        deviations = self._particles["mean"][:, :3] - self.pose
        within = np.tensordot(self._weights, self._particles["covariance"][:, :3, :3], 1)
        return deviations.T * self._weights @ deviations + within

    @property
    def is_lost(self) -> bool:
        """Whether it is off its map, or its touches fit so badly that no particle can be right."""
        is_off = np.abs(self.pose[:2]).max() > self.settings.extent / 2
        return bool(is_off or self.agreement < _LOST_BELOW)

    def occupancy(self) -> NDArray:
        """The best particle's probability of a surface in each cell, as [x, y]."""
        return occupancy.occupancy(self._maps[self._weights.argmax()])

    def surfaces(self) -> NDArray:
        """A point for each cell of the best particle's map that probably holds a surface."""
        places = occupancy.surface_places(self._maps[self._weights.argmax()])
        return places * self.settings.cell - self.settings.extent / 2

    def _points(self, name: str, given: Any) -> NDArray:
        points = finite_array(name, () if given is None else given, (None, 2))
        if np.abs(points).max(initial=0) > self.settings.extent / 2:
            raise InputError(f"{name} lie further off than the map reaches; are they in metres?")
        return points

    def _widen_rows(self, reach: float) -> None:
        places = self._particles["mean"][:, 0] + self.settings.extent / 2
        low, high = (
            int(each // self.settings.cell) for each in (places.min() - reach, places.max() + reach)
        )
        self._rows = slice(max(min(self._rows.start, low), 0), max(self._rows.stop, high + 1))

    def _resample(self) -> None:
        """Systematic resampling, in place: survivors stay put, and fill the others' places."""
        count = len(self._weights)
        draws = (uniform(self._key, 1) + np.arange(count)) / count
        parents = np.minimum(self._weights.cumsum().searchsorted(draws), count - 1)
        children = np.bincount(parents, minlength=count)
        sources = np.repeat(np.arange(count), np.maximum(children - 1, 0))
        words = self._maps.view(np.uint64)[:, self._rows]
        for dead, source in zip(np.flatnonzero(children == 0), sources, strict=True):
            words[dead], self._particles[dead] = words[source], self._particles[source]
        self._particles["log_weight"] = 0
        self._weights = np.full(count, 1 / count)


def _wrapped(angle: float) -> float:
    return (angle + math.pi) % math.tau - math.pi


@formula
def _carry(errors: NDArray, stride: Vector, ahead: float) -> None:
    """What a stride makes of errors in x, y, heading and veer."""
    errors[0] -= stride[1] * errors[2]
    errors[1] += stride[0] * errors[2]
    errors[2] += ahead * errors[3]


@formula
def _move(particle: Record, constants: Record, motion: tuple[float, float, float]) -> None:
    mean, covariance, distance = (
        particle.mean,
        particle.covariance,
        math.hypot(motion[0], motion[1]),
    )
    x, y = planar.rotated((motion[0], motion[1]), planar.heading(mean[2] + mean[3] * motion[0] / 2))
    mean[0], mean[1], mean[2] = mean[0] + x, mean[1] + y, mean[2] + motion[2] + mean[3] * motion[0]
    for row in range(4):
        _carry(covariance[row], (x, y), motion[0])
    for column in range(4):
        _carry(covariance[:, column], (x, y), motion[0])
    covariance[0, 0] += constants.distance_sd**2 * distance
    covariance[1, 1] += constants.distance_sd**2 * distance
    covariance[2, 2] += constants.heading_sd**2 * distance + constants.spin_sd**2 * abs(motion[2])


@formula
def _variance_along(particle: Record, direction: tuple[float, float, float]) -> float:
    """Also leaves the covariance with that direction in `gain`."""
    for row in range(4):
        particle.gain[row] = 0.0
        for column in range(3):
            particle.gain[row] += particle.covariance[row, column] * direction[column]
    return (
        particle.gain[0] * direction[0]
        + particle.gain[1] * direction[1]
        + particle.gain[2] * direction[2]
    )


@formula
def _condition(particle: Record, surprise: float, variance: float) -> None:
    """A Kalman update along the direction last given to `_variance_along`."""
    for row in range(4):
        particle.mean[row] += particle.gain[row] * surprise / variance
        for column in range(4):
            particle.covariance[row, column] -= (
                particle.gain[row] * particle.gain[column] / variance
            )


@formula
def _in_cells(particle: Record, constants: Record, lever: Vector) -> Vector:
    corner = constants.extent / 2
    return (particle.mean[0] + lever[0] + corner) / constants.cell, (
        particle.mean[1] + lever[1] + corner
    ) / constants.cell


@formula
def _match(
    particle: Record, cells: NDArray, constants: Record, point: Vector, before: int
) -> tuple[float, float]:
    """Correct the pose by a touch. Returns its likelihood, and whether it fitted: 1, 0 or NaN."""
    lever = planar.rotated(point, planar.heading(particle.mean[2]))
    weight, offset, (xx, xy, yy), was_free = occupancy.surface_near(
        cells, _in_cells(particle, constants, lever), before
    )
    if weight == 0:
        return (_STRAY, 0.0) if was_free else (1.0, math.nan)
    half_gap = math.hypot((xx - yy) / 2, xy)
    thin, long = max((xx + yy) / 2 - half_gap, 0.0), (xx + yy) / 2 + half_gap
    across = planar.leftwards(planar.heading(math.atan2(2 * xy, xx - yy) / 2))
    # A lone hit has no direction, and past the end of a surface its line is only a guess.
    along = planar.cross(offset, across)
    if long < 0.5 or along**2 > 3 * long:
        return 1.0, math.nan
    surprise = constants.cell * planar.dot(offset, across)
    noise = constants.touch_sd**2 + thin * constants.cell**2
    variance = noise + _variance_along(
        particle, (across[0], across[1], planar.cross(lever, across))
    )
    fit = 2 * constants.touch_sd * math.exp(-(surprise**2) / variance / 2) / math.sqrt(variance)
    if surprise**2 < 6 * variance:
        _condition(particle, surprise, variance)
    return _STRAY + fit, 1.0 if surprise**2 < 6 * variance else 0.0


@formula
def _draw_pose(particle: Record, key: int) -> None:
    """Fix the pose, one coordinate at a time. The belief about veer follows from it."""
    for axis in range(3):
        variance = _variance_along(
            particle, (1.0 * (axis == 0), 1.0 * (axis == 1), 1.0 * (axis == 2))
        )
        if variance > 1e-14:
            _condition(particle, _SPREAD * math.sqrt(variance) * normal(key, axis), variance)


@kernel
def _update(
    particles: NDArray,
    maps: NDArray,
    all_constants: NDArray,
    motion: tuple[float, float, float],
    touched: NDArray,
    swept: NDArray,
    ages: tuple[int, int],
    key: int,
) -> None:
    constants, (now, before) = all_constants[0], ages
    for index in range(len(particles)):
        particle, cells, fitted, tested = particles[index], maps[index], 0.0, 0
        _move(particle, constants, motion)
        for point in touched:
            likelihood, fit = _match(particle, cells, constants, (point[0], point[1]), before)
            particle.log_weight += _WHISK_WORTH * math.log(likelihood) / len(touched)
            if not math.isnan(fit):
                fitted, tested = fitted + fit, tested + 1
        particle.fit = fitted / tested if tested else math.nan
        if len(touched):
            _draw_pose(particle, subkey(key, 2 + index))
        turn = planar.heading(particle.mean[2])
        for is_hit, points in ((False, swept), (True, touched)):
            for point in points:
                occupancy.mark(
                    cells, _in_cells(particle, constants, planar.rotated(point, turn)), is_hit, now
                )
