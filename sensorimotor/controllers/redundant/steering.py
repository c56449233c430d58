"""What the controllers share: from the seen error to a wanted direction (the paper's figure 1)."""

import math
from typing import Any, ClassVar

from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.controllers.compiled import CompiledController
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Settings
from sensorimotor.envs.quantities import NominalModel
from sensorimotor.physics.chain import off_centre
from sensorimotor.physics.planar import Vector, dot, length, minus, plus, store, times

_PROGRESS = 0.03
"""The share nearer than ever before that counts as getting on."""
_SMOOTHING = 0.2
_MOST_EFFORT = math.log(20)
_CREEPING = 0.02
"""In m/s. Noise in the seen distance can look like this much."""
_HIGHEST_LOOP_GAIN = 0.4
"""Of gain times delay. Above it, the tip would swing about the target."""


class SteeringSettings(Settings):
    speed: float = Field(0.5, gt=0, le=5)
    """The tip's intended speed, in m/s."""
    gain: float = Field(8.0, gt=0, le=40)
    """Near the target, that speed for each metre left. A delay lowers it, to stay stable."""
    urgency: float = Field(3.0, ge=0, le=100)
    """How fast its effort grows while the tip is slower than intended, in e-folds a second."""
    patience: float = Field(2.5, gt=0)
    """Seconds without getting nearer after which it gives up and rests."""


class RelaxingSettings(SteeringSettings):
    relaxation: float = Field(6.0, ge=0, le=100)
    """The pull to mid-range on a joint at the end of its range, in radians for each metre made."""


class Steering(CompiledController):
    """Subclasses turn the wanted velocity into joint rotations."""

    Settings: ClassVar[type[Settings]] = SteeringSettings
    task_name = "RedundantReach"
    delays: ClassVar = {"vision_delay": "tip", "proprioception_delay": "joint_angles"}

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        self.mind_shapes = dict.fromkeys(["nearest", "headway", "log_effort", "time_stalled"], ())
        self.mind_shapes["tip"] = (2,)

    def more_constants(self) -> dict[str, Any]:
        delay = max(self.model.sensors[name].delay for name in self.delays.values())
        return {"top_gain": _HIGHEST_LOOP_GAIN / (delay + self.model.dt / 2)}


@formula
def wanted_velocity(tip: Vector, sensed: Record, mind: Record, constants: Record) -> Vector:
    """Straight at the target, or zero once it has proved out of reach."""
    error, is_tracing = minus(sensed.target, tip), length(sensed.target_velocity) > 0
    if not mind.nearest:
        store(mind.tip, tip)
        mind.nearest = length(error)
    velocity = times(_SMOOTHING / constants.dt, minus(tip, mind.tip))
    store(mind.tip, plus(mind.tip, times(constants.dt, velocity)))
    distance = length(error) + 1e-9
    # Relaxing only while it makes headway, it cannot stall itself against a clamp.
    mind.headway = max(dot(velocity, error) / distance - _CREEPING, length(sensed.target_velocity))
    if not is_tracing and _has_given_up(length(minus(sensed.target, mind.tip)), mind, constants):
        mind.headway = 0.0
        return 0.0, 0.0
    gain = min(constants.gain, constants.speed / distance)
    shortfall = max(1 - length(velocity) / (gain * distance), -1.0)
    effort = mind.log_effort + constants.urgency * constants.dt * shortfall
    mind.log_effort = min(max(effort, 0.0), _MOST_EFFORT)
    gain = min(gain * math.exp(mind.log_effort), constants.top_gain)
    return plus(sensed.target_velocity, times(gain, error))


@formula
def _has_given_up(distance: float, mind: Record, constants: Record) -> bool:
    mind.time_stalled += constants.dt
    if mind.time_stalled <= constants.patience and distance < mind.nearest * (1 - _PROGRESS):
        mind.nearest, mind.time_stalled = distance, 0.0
    return mind.time_stalled > constants.patience


@formula
def towards_comfort(angles: NDArray, joint: int, constants: Record) -> float:
    """Down the slope of discomfort: 1 at the bottom of a joint's range, and -1 at the top."""
    return -off_centre(angles[joint], constants.lowest[joint], constants.highest[joint])


@formula
def as_action(joint_velocities: NDArray, constants: Record) -> None:
    """Slow all joints alike if one would be too fast, so that the direction is kept."""
    fastest = constants.top_speed
    for speed in joint_velocities:
        fastest = max(fastest, abs(speed))
    for joint, speed in enumerate(joint_velocities):
        joint_velocities[joint] = speed / fastest if math.isfinite(speed / fastest) else 0.0
