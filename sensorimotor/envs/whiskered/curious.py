"""`CuriousWhisker`: one whisker, perhaps a pole, and nothing to achieve."""

import math
from dataclasses import replace

from pydantic import Field

from sensorimotor.assets.whiskered_robot import CHEEK
from sensorimotor.core.draws import uniform
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Angle, Settings
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome
from sensorimotor.envs.whiskered import parked
from sensorimotor.physics.bullet import Camera
from sensorimotor.physics.whiskers.embedded import Embedding
from sensorimotor.physics.whiskers.presets import Preset, on_both_cheeks, whisker_preset

RANGE = math.radians(30)
"""The whisker turns this far each way."""
TOP_SPEED = math.radians(300)
POLE_DISTANCE = 0.08
_OUT_OF_REACH = 5.0

# Its longest whisker. Contact is sensed only as yes or no, so fewer segments do.
_WHISKER = replace(whisker_preset("robot").whiskers[-1], curvature=0.0, segments=10)
_, _BASES, _TURNS = on_both_cheeks([_WHISKER], [math.pi / 2], [0.0], CHEEK)
_WHISKERS = Embedding(Preset([_WHISKER], _BASES[:1], _TURNS[:1]))


class CuriousConditions(Settings):
    pole: bool = True
    """Whether there is a pole within reach."""
    pole_angle: Angle | None = Field(None, ge=-RANGE / 2, le=RANGE)
    """Where it stands. By default it is anywhere from 5 degrees back to 20 forward."""


class CuriousSettings(CuriousConditions, parked.TouchSettings):
    angle_noise: float = Field(0.002, ge=0, le=0.1)
    """SD of the felt angle, in radians. Ten times this, in rad/s, for its velocity."""
    time_limit: float = Field(2.0, gt=0, le=3600)
    """Seconds after which a trial is truncated."""
    substeps: int = Field(2, ge=1, le=10_000)
    """Steps of the motor and the world in one control period. The whisker divides them further."""


class CuriousWorld(parked.ParkedWorld):
    camera = Camera(target=(0.15, 0.09, 0.12), distance=0.42, yaw=-90, pitch=-65)
    whiskers = _WHISKERS

    def build(self) -> None:
        super().build()
        self.add_pole()


class CuriousWhisker(parked.ParkedTask):
    """One whisker to move as one likes, after Gordon & Ahissar 2012. The reward is always zero.

    The action protracts or retracts it, at a fraction of 300 degrees a second.
    """

    Settings = CuriousSettings
    Conditions = CuriousConditions
    world = CuriousWorld
    whiskers = _WHISKERS
    members_per_core = 8
    has_goal = False

    dt = 0.02
    action_size = 1
    state_shapes = {  # noqa: RUF012
        **parked.state_shapes(_WHISKERS, obstacles=1),
        **dict.fromkeys(["angle", "velocity", "last_action", "contact"], ()),
    }
    solver_shapes = _WHISKERS.solver_shapes
    truths = (Quantity("angle", "rad", "of the base"), *parked.ParkedTask.truths)
    measures = (
        Quantity("travel", "rad", "of the base, in both directions"),
        Quantity("contacts", "", "how many times contact began"),
    )
    drawn = ("pole_angle",)

    def sensors(self) -> list[Sensor]:
        noise, delay = self.settings.angle_noise, self.settings.touch_delay
        return [
            Sensor("angle", "rad", "positive forwards", -1.5, 1.5, noise),
            Sensor("velocity", "rad/s", "of the angle", -20, 20, 10 * noise),
            Sensor("last_action", "", "as the motor received it", -6, 6),
            Sensor("contact", "", "1 while the whisker touches something", 0, 1, 0, delay),
        ]

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.pole_angle):
            state.pole_angle = math.radians(25 * uniform(key, 0) - 5)
        parked.add_pole(
            state, 0, 1.0, POLE_DISTANCE if state.pole else _OUT_OF_REACH, state.pole_angle
        )
        parked.park(state, settings, -RANGE * (0.75 + 0.25 * uniform(key, 1)))

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        state.last_action = state.command[0]
        state.travel += abs(
            parked.turn_all(state, TOP_SPEED * state.command[0], settings.dt, -RANGE, RANGE)
        )

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        state.contacts += state.touching[0] > state.contact
        state.angle, state.velocity = state.whisker_angles[0], state.whisker_speeds[0]
        state.contact = state.touching[0]

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        return 0.0, Outcome.DIVERGED if math.isnan(state.moments[0, 0]) else Outcome.RUNNING
