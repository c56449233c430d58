"""The settings of `RedundantReach`, and the conditions among them."""

from typing import Annotated

from pydantic import Field, NonNegativeInt

from sensorimotor.core.settings import Angle, Settings, one_of
from sensorimotor.envs.task import Delay, TaskSettings

PATHS = ("square", "circle")

Coordinate = Annotated[float, Field(ge=-3, le=3)]
Offset = Annotated[float, Field(ge=-0.5, le=0.5)]
Force = Annotated[float, Field(ge=-100, le=100)]


class RedundantConditions(Settings):
    start: tuple[Angle, ...] | None = None
    """An angle for each joint. By default it is drawn for a reach, and mid-range for a path."""
    target: tuple[Coordinate, Coordinate] | None = None
    """(x, y) in metres from the shoulder. By default it is drawn from where the tip can go, 0.1 to
    0.5 m from its start."""
    path: Annotated[str | None, one_of("path", PATHS)] = None
    """`square` or `circle`: the target goes round it from the tip's start, until the time limit."""
    path_size: float = Field(0.2, gt=0, le=1)
    """Its width in metres."""
    lap_time: float = Field(4.0, ge=0.5, le=3600)
    """Seconds for each lap of it."""
    clamped_joint: NonNegativeInt | None = None
    """A joint that is held at its starting angle. The shoulder is 0."""
    release_time: float | None = Field(None, ge=0)
    """When the clamp lets go, in seconds. By default never."""
    tool: float = Field(0.0, ge=0, le=2)
    """Metres by which a stick lengthens the hand. Its end is then the tip."""
    rotation: Angle = 0.0
    """Of all that is seen, anticlockwise about the shoulder."""
    shift: tuple[Offset, Offset] = (0.0, 0.0)
    """Of all that is seen, in metres."""
    vision: Annotated[str, one_of("vision", ("full", "hidden"))] = "full"
    """Whether the tip is in `full` view or `hidden`. The target is always seen."""
    push: tuple[Force, Force] = (0.0, 0.0)
    """Newtons on the tip for 0.1 s, once it is halfway to the target or round the first lap."""


class RedundantSettings(TaskSettings, RedundantConditions):
    joints: int = Field(3, ge=3, le=8)
    """How many the arm has."""
    target_radius: float = Field(0.01, gt=0, lt=0.1)
    """Metres. A reach must end within it, and a tracing must stay within it on average."""
    sparse_reward: bool = False
    """Whether success is all that is rewarded."""
    hold_time: float = Field(0.1, ge=0, le=10)
    """Seconds for which the tip must stay in the target."""
    time_limit: float = Field(8.0, gt=0, le=3600)
    """Seconds after which a reach is truncated, and for which a path is traced."""
    vision_noise: float = Field(0.001, ge=0, le=0.05)
    """SD of the seen tip, in metres."""
    vision_delay: Delay = 0.0
    """Seconds by which the seen tip is late."""
    proprioception_noise: float = Field(0.002, ge=0, le=0.1)
    """SD of the felt joint angles, in radians."""
    proprioception_delay: Delay = 0.0
    """Seconds."""
    motor_noise: float = Field(0.05, ge=0, le=1)
    """SD of the noise on each joint's speed, as a fraction of that speed."""
