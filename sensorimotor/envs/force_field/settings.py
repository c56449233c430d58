"""The settings of `ForceField`, and the conditions among them that may change between trials."""

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Field, model_validator

from sensorimotor.assets.manipulandum import ARM, POSTURES, ROBOT
from sensorimotor.core.settings import Angle, Settings, one_of
from sensorimotor.envs.task import Delay, TaskSettings
from sensorimotor.physics import two_link
from sensorimotor.physics.planar import Matrix, Vector, heading, length, plus, times

FIELDS = ("null", "curl", "curl-cw", "curl-ccw", "viscous", "joint-viscous", "channel")
VISION = ("full", "hidden", "glimpse")
MIN_DISTANCE, MAX_DISTANCE = 0.03, 0.4

Point = tuple[float, float]
Viscosity = Annotated[float, Field(ge=-1000, le=1000)]
ViscosityMatrix = tuple[tuple[Viscosity, Viscosity], tuple[Viscosity, Viscosity]]
Offset = Annotated[float, Field(ge=-0.2, le=0.2)]

FIELD_1994 = ((-10.1, -11.2), (-11.2, 11.1))
"""Shadmehr & Mussa-Ivaldi 1994, in N s/m."""


def joint_twin(viscosity: Matrix) -> Matrix:
    """The joint-space field that equals a hand-space one in the right workspace: J' B J."""
    jacobian = np.array(two_link.jacobian(ARM, two_link.pose_at(POSTURES["right"])))
    return jacobian.T @ viscosity @ jacobian


class ReachConditions(Settings):
    field: Annotated[str | Callable[..., Any], one_of("field", FIELDS)] = "curl"
    """`null`; `curl` or `curl-cw`; `curl-ccw`; `viscous`; `joint-viscous`; `channel`; or a function
    of the handle's position, its velocity and the time that returns a force."""
    strength: float = Field(13.0, ge=-100, le=100)
    """N s/m of a curl field; positive is clockwise for `curl`. In a channel, it is the field that
    `force_compensation` is measured against."""
    viscosity: ViscosityMatrix = FIELD_1994
    """The `viscous` field: force for each unit of hand velocity, in N s/m."""
    joint_viscosity: ViscosityMatrix | None = None
    """The `joint-viscous` field, in N m s/rad. By default it is `viscosity` as the joints meet it
    in the right workspace."""
    workspace: Annotated[str | Point, one_of("workspace", POSTURES)] = "middle"
    """Where the hand starts: `middle`, `right`, `left`, or (x, y) in metres from the shoulder."""
    direction: Angle | None = None
    """Of the target, anticlockwise from the right. By default it is drawn from `directions`."""
    directions: int = Field(8, ge=0, le=360)
    """How many evenly spaced directions to draw from; 0 for any."""
    distance: float = Field(0.1, ge=MIN_DISTANCE, le=MAX_DISTANCE)
    """Metres from the start to the target."""
    target: Point | None = None
    """(x, y) in metres from the start, in place of `direction` and `distance`."""
    rotation: Angle = 0.0
    """Of the cursor about the start, anticlockwise."""
    shift: tuple[Offset, Offset] = (0.0, 0.0)
    """Of the cursor, in metres."""
    clamp: bool = False
    """The cursor shows how far the hand has gone, but always heads `rotation` off the target."""
    vision: Annotated[str, one_of("vision", VISION)] = "full"
    """`full`, `hidden`, or a `glimpse` when the hand is halfway."""
    blur: float = Field(0.0, ge=0, le=0.2)
    """SD in metres of the cloud in which the cursor is shown, one dot at each step."""
    cue: float = Field(0.0, ge=-1, le=1)
    """A number that is observed and has no effect: the context."""

    @property
    def start(self) -> Vector:
        if isinstance(self.workspace, str):
            return two_link.tip_position(ARM, two_link.pose_at(POSTURES[self.workspace]))
        return self.workspace

    @model_validator(mode="after")
    def _within_reach(self) -> Self:
        if self.target is not None and self.direction is not None:
            raise ValueError("give a target or a direction, not both")
        if self.target is not None and not MIN_DISTANCE <= length(self.target) <= MAX_DISTANCE:
            raise ValueError(
                f"target {self.target} must be {MIN_DISTANCE} to {MAX_DISTANCE} m from the start"
            )
        if self.target is not None:
            offsets = [self.target]
        else:
            count = self.directions or 72
            drawn = [math.tau * index / count for index in range(count)]
            directions = drawn if self.direction is None else [self.direction]
            offsets = [times(self.distance, heading(direction)) for direction in directions]
        start = self.start
        _check_reach("workspace", start)
        for offset in offsets:
            _check_reach("target", plus(start, offset))
        return self


@lru_cache(maxsize=1024)
def _check_reach(name: str, point: Vector) -> None:
    if not (two_link.can_reach(ARM, point) and two_link.can_reach(ROBOT, point)):
        raise ValueError(
            f"the {name} at ({point[0]:.3f}, {point[1]:.3f}) m from the shoulder is out of reach; "
            "change the workspace, direction or distance"
        )


class ReachSettings(TaskSettings, ReachConditions):
    actuation: Annotated[str, one_of("actuation", ("torques", "muscles"))] = "torques"
    """Whether the action is two joint `torques`, or the excitation of six `muscles`."""
    movement_time: float = Field(0.65, ge=0.2, le=5)
    """Seconds that a reach should take."""
    timing_tolerance: float = Field(0.2, gt=0, le=10)
    """Seconds by which a successful reach may arrive early or late."""
    target_radius: float = Field(0.01, gt=0, le=0.1)
    """Metres from the target's centre within which the cursor has arrived."""
    resting_speed: float = Field(0.05, gt=0)
    """The hand rests when it is slower than this, in m/s."""
    sparse_reward: bool = False
    """Whether success is all that is rewarded."""
    hold_time: float = Field(0.1, ge=0, le=10)
    """Seconds for which the cursor must rest in the target."""
    time_limit: float = Field(1.2, gt=0, le=20)
    """Seconds after which a trial is truncated. By default it follows the three times above."""
    glimpse_time: float = Field(0.1, gt=0, le=10)
    """Seconds that a glimpse lasts."""
    vision_noise: float = Field(0.001, ge=0, le=0.05)
    """SD of the seen cursor, in metres."""
    vision_delay: Delay = 0.1
    """Seconds."""
    proprioception_noise: float = Field(0.002, ge=0, le=0.1)
    """SD of the felt joint angles, in radians. Ten times this, in rad/s, for their velocities."""
    proprioception_delay: Delay = 0.05
    """Seconds."""
    force_noise: float = Field(0.2, ge=0, le=10)
    """SD of the felt force, in newtons."""
    force_delay: Delay = 0.05
    """Seconds."""
    motor_noise: float = Field(0.05, ge=0, le=1)
    """SD of the noise on each command, as a fraction of the command."""
    substeps: int = Field(5, ge=4, le=10_000)
    """Physics steps in one control period."""

    def time_needed(self) -> float:
        return min(self.movement_time + self.timing_tolerance + self.hold_time + 0.25, 20)
