"""`novelty`: exploring while keeping novelty in bounds, after Gordon, Fonio & Ahissar 2014."""

import math
from collections import defaultdict
from enum import IntEnum
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.exploring.explorer import Explorer, ExplorerSettings, Outing
from sensorimotor.controllers.exploring.routes import KnownGround
from sensorimotor.controllers.exploring.steering import Gait
from sensorimotor.core.settings import one_of
from sensorimotor.envs.whiskered.arena.layout import START_TO_DOORWAY

PRIOR, SENSOR_ERROR = 0.1, 0.125
"""The paper's chance of a touch anywhere, and of sensing the opposite of the truth."""
_PLACE, _HEADINGS = 0.25, 8
_HOME_RADIUS = 0.2
_LONGEST_SETTING_OUT = 20.0


class Primitive(IntEnum):
    SET_OUT = 0
    CIRCLE = 1
    FOLLOW_WALL = 2
    LEAVE_WALL = 3
    RETREAT = 4


class NoveltySettings(ExplorerSettings):
    strategy: Annotated[str, one_of("strategy", ["managed", "no-retreat", "random-walk"])] = (
        "managed"
    )
    """`no-retreat` never goes home. `random-walk` only ever bounces off what it touches."""
    high: float = Field(3.0, gt=0)
    """The bits of recent novelty above which it retreats."""
    low: float = Field(1.0, gt=0)
    """The bits below which it grows bold."""
    memory: float = Field(4.0, gt=0)
    """Seconds over which novelty is recent."""
    patience: tuple[float, float] = (7.0, 50.0)
    """Seconds of low novelty that end circling, and that end wall following."""
    particles: int = Field(100, ge=1, le=10_000)
    """Of the filter that keeps track of the pose."""


def after_sensing(belief: float, touched: bool) -> float:
    """The chance of touch at a place and heading, by Bayes' rule."""
    likelihood = 1 - SENSOR_ERROR if touched else SENSOR_ERROR
    return likelihood * belief / (likelihood * belief + (1 - likelihood) * (1 - belief))


def novelty(before: float, after: float) -> float:
    """The KL divergence of an update, in bits."""
    return after * math.log2(after / before) + (1 - after) * math.log2((1 - after) / (1 - before))


class Excursions(Outing):
    """Each excursion starts with the most timid primitive, and boredom advances it to the next."""

    def __init__(self, *arguments: Any) -> None:
        super().__init__(*arguments)
        self._expected: dict[tuple[int, ...], float] = defaultdict(lambda: PRIOR)
        self._ground = KnownGround()
        self._level = 0.0
        timid = Primitive.CIRCLE, Primitive.FOLLOW_WALL
        self._patience = dict(zip(timid, self.settings.patience, strict=True))
        self._begin(Primitive.SET_OUT)

    def _begin(self, primitive: Primitive) -> None:
        self._primitive, self._began, self._calm_since = primitive, self.time, self.time
        self._bound_for: NDArray | None = None

    def _learn(self, contacts: NDArray) -> float:
        x, y, heading = self.pose
        state = x // _PLACE, y // _PLACE, round(heading / math.tau * _HEADINGS) % _HEADINGS
        bits = 0.0
        for side in (1, -1):
            before = self._expected[*state, side]
            # Short of certainty, so that it can still be surprised.
            after = min(max(after_sensing(before, (side * contacts[:, 1] > 0).any()), 1e-3), 0.999)
            self._expected[*state, side], bits = after, bits + novelty(before, after)
        return bits

    def think(self, contacts: NDArray) -> None:
        bits, settings = self._learn(contacts), self.settings
        self._ground.add(self.pose[:2], self.in_map(contacts))
        self._level = self._level * math.exp(-self.whisk_time / settings.memory) + bits
        if self._level > settings.low:
            self._calm_since = self.time
        is_out = Primitive.SET_OUT < self._primitive < Primitive.RETREAT
        if is_out and self._level > settings.high and settings.strategy == "managed":
            self._begin(Primitive.RETREAT)
        elif self.time - self._calm_since > self._patience.get(self._primitive, math.inf):
            self._begin(Primitive(self._primitive + 1))
        getattr(self, f"_{self._primitive.name.lower()}")(contacts)
        self.note(novelty=bits, primitive=int(self._primitive))

    def _set_out(self, contacts: NDArray) -> None:
        self.go_to(self.ahead_of_start(START_TO_DOORWAY + 0.2))
        is_there = self.distance_to(self.ahead_of_start(START_TO_DOORWAY + 0.1)) < 0.12
        if is_there or self.time - self._began > _LONGEST_SETTING_OUT:
            is_random = self.settings.strategy == "random-walk"
            self._begin(Primitive.LEAVE_WALL if is_random else Primitive.CIRCLE)

    def _circle(self, contacts: NDArray) -> None:
        self.mind.gait = Gait.SPIN

    def _follow_wall(self, contacts: NDArray) -> None:
        if self._bound_for is None:  # it takes up the wall from the side of the doorway
            doorway, home = (self.ahead_of_start(each) for each in (START_TO_DOORWAY + 0.1, 0))
            outwards = (doorway - home) / math.dist(doorway, home)
            self._bound_for = (
                doorway + 0.2 * outwards + self.mind.side * 0.6 * outwards[::-1] * (-1, 1)
            )
            self.go_to(self._bound_for)
        if self.distance_to(self._bound_for) < (0.4 if len(contacts) else 0.1):
            self.mind.gait = Gait.FOLLOW

    def _leave_wall(self, contacts: NDArray) -> None:
        if len(contacts) or self._bound_for is None:
            away = math.atan2(*-contacts.mean(axis=0)[::-1]) if len(contacts) else 0.0
            away += self.generator.uniform(-1, 1)
            self._bound_for = self.in_map(10 * np.array([math.cos(away), math.sin(away)]))
        self.go_to(self._bound_for)

    def _retreat(self, contacts: NDArray) -> None:
        home = self.ahead_of_start(0)
        self.go_to(self._ground.next_waypoint(self.pose[:2], home))
        if self.distance_to(home) < _HOME_RADIUS:
            self._ground.forget_route()
            self._begin(Primitive.SET_OUT)


class Novelty(Explorer):
    Settings = NoveltySettings
    outing = Excursions
