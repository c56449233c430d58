"""The settings of `Grasp`, and the conditions among them that may change between trials."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from sensorimotor.core.settings import Angle, Settings, one_of
from sensorimotor.envs.grasp.eyes import TARGET_AZIMUTH
from sensorimotor.envs.task import Delay, TaskSettings

MAX_RADIUS = 0.035
DEFAULT_FRICTION = 1.1
_FURTHEST_CENTRE_OF_MASS = 0.4
_PER_DEGREE = 180 / math.pi


class GraspConditions(Settings):
    goal: Annotated[str, one_of("goal", ("lift", "touch"))] = "lift"
    """`lift` the cylinder, or `touch` the line round its middle."""
    radius: float = Field(0.011, ge=0.004)
    """Metres, up to 0.035."""
    length: float = Field(0.115, ge=0.04, le=0.3)
    """Metres."""
    mass: float = Field(0.118, ge=0.005, le=100)
    """Kilograms. The default is that of solid aluminium."""
    friction: float = Field(DEFAULT_FRICTION, ge=0, le=3)
    """The coefficient between the cylinder and the tips."""
    centre_of_mass: float = 0.0
    """Metres along the axis from the middle, towards the upper end; up to 0.4 of the length."""
    tilt: Angle | None = None
    """Of the axis, from 0 (horizontal) to 90 degrees (vertical). By default it is drawn evenly."""
    support: Annotated[str, one_of("support", ("cradle", "free"))] = "cradle"
    """In a `cradle`, or standing `free` on its end, where it can be knocked over."""
    offset: float | None = Field(None, ge=-0.04, le=0.04)
    """Metres along the grip axis. By default it is drawn once for each seed, and stays there."""
    gaze: Angle | None = TARGET_AZIMUTH
    """From straight ahead. The target is at 40 degrees. `None` draws it from the prior."""
    target_visible: bool = True
    """Whether the cylinder can be seen."""
    hand_visible: bool = True
    """Whether the hand can be seen."""

    @model_validator(mode="after")
    def _possible(self) -> Self:
        if self.radius > MAX_RADIUS:
            raise ValueError(
                f"radius {self.radius} m is too wide for the hand: the limit is {MAX_RADIUS} m"
            )
        if abs(self.centre_of_mass) > (limit := _FURTHEST_CENTRE_OF_MASS * self.length):
            raise ValueError(
                f"centre_of_mass {self.centre_of_mass} m is too far from the middle: "
                f"the limit for this length is {limit:.4g} m"
            )
        if self.tilt is not None and not 0 <= self.tilt <= math.pi / 2 + 1e-3:
            raise ValueError(f"tilt {self.tilt:.4g} rad must be from 0 to 90 degrees (1.571 rad)")
        if self.support == "free" and self.tilt is not None and self.tilt < math.pi / 2 - 1e-3:
            raise ValueError("a free-standing cylinder must have a tilt of 90 degrees")
        if self.gaze is not None and abs(self.gaze) > math.pi / 3 + 1e-9:
            raise ValueError(
                f"gaze {self.gaze:.4g} rad must be within 60 degrees of straight ahead"
            )
        return self


class GraspSettings(TaskSettings, GraspConditions):
    lift_height: float = Field(0.05, ge=0.02, le=0.15)
    """Metres."""
    lift_time: float = Field(0.5, ge=0.2, le=5)
    """Seconds that the lift should take."""
    time_limit: float = Field(2.0, gt=0, le=20)
    """Seconds after which a trial is truncated. By default, 1.5 more than `lift_time`."""
    offset_sd: float = Field(0.01, ge=0, le=0.02)
    """Metres: the spread of a drawn `offset`."""
    visual_sd: float = Field(0.001, ge=0, le=0.05)
    """Metres of error in a location seen at the centre of gaze."""
    visual_growth: float = Field(0.00015 * _PER_DEGREE, ge=0, le=0.1)
    """Metres more for each radian of eccentricity: 0.15 mm a degree."""
    eye_sd: float = Field(math.radians(0.25), ge=0, le=0.2)
    """Radians of error in the eye-position signal, looking straight ahead."""
    eye_growth: float = Field(0.05, ge=0, le=0.5)
    """Radians more for each radian of gaze."""
    metres_per_eye_radian: float = Field(0.002 * _PER_DEGREE, ge=0, le=0.6)
    """What an error in eye position does to a location: 2 mm a degree. Geometry gives 0.52."""
    haptic_sd: float = Field(0.015, ge=0, le=0.05)
    """Metres of error in where, relative to the head, a touch is felt to be."""
    haptic_size_sd: float = Field(0.0015, ge=0, le=0.02)
    """Metres of error in a felt diameter."""
    size_conflict: float = Field(0.0, ge=-0.02, le=0.02)
    """Metres by which the cylinder looks wider than it is."""
    vision_delay: Delay = 0.1
    """Seconds."""
    proprioception_noise: float = Field(0.0003, ge=0, le=0.01)
    """SD of felt positions, in metres. Ten times this, in m/s and radians, for speeds and turns."""
    proprioception_delay: Delay = 0.04
    """Seconds."""
    touch_noise: float = Field(0.05, ge=0, le=2)
    """SD of the force felt at a tip, in newtons."""
    touch_delay: Delay = 0.04
    """Seconds."""
    motor_noise: float = Field(0.05, ge=0, le=1)
    """SD of the noise on each command, as a fraction of the command."""
    substeps: int = Field(5, ge=3, le=1000)
    """A lower bound on the physics steps in a control period, which are otherwise 5 to 200."""

    def time_needed(self) -> float:
        return self.lift_time + 1.5
