"""`WhiskerPole`: which of two poles is further back?"""

import math
from typing import Annotated, Any

from pydantic import Field

from sensorimotor.assets.whiskered_robot import CHEEK
from sensorimotor.core.draws import uniform
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Settings, one_of
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome
from sensorimotor.envs.whiskered import parked
from sensorimotor.envs.whiskered.parked import REPORT, SUCCESS_BONUS
from sensorimotor.physics.bullet import Camera
from sensorimotor.physics.whiskers.embedded import Embedding
from sensorimotor.physics.whiskers.presets import on_both_cheeks
from sensorimotor.physics.whiskers.whisker import Whisker

# Saig et al. give the whiskers' length and the range of offsets. The rest is ours.
WHISKER = Whisker(
    length=0.3, base_radius=1.5e-3, tip_radius=6e-4, youngs_modulus=4.9e9, damping_ratio=0.5
)
OFFSETS = (0.01, 0.02, 0.04, 0.08)
SLOWEST, FASTEST = 0.05, 0.25
AT_REST = 0.1
"""A smaller action does not move the whiskers."""
POLE_DISTANCE = 0.16
"""From a whisker's base. Sweeps, speeds and offsets are along the arc of this radius."""
SWEEP_START, SWEEP_END = -0.09, 0.065
CENTRE_SPREAD = 0.015
TIME_COST = 0.02
"""For each second."""

_WHISKERS = Embedding(on_both_cheeks([WHISKER], [math.pi / 2], [0.0], CHEEK))
_SIDES = {"left": 1.0, "right": -1.0}


class PoleConditions(Settings):
    offset: float | None = Field(None, ge=0.001, le=max(OFFSETS))
    """Metres between the poles, fore and aft. By default 1, 2, 4 or 8 cm, at random."""
    behind: Annotated[str | None, one_of("side", _SIDES)] = None
    """Which pole is further back: `left` or `right`, reported as 1 or -1. By default either."""


class PoleSettings(PoleConditions, parked.ParkedSettings):
    timing_noise: float = Field(0.312, ge=0, le=1)
    """SD of the sensed time between the two contacts, in seconds."""
    feel_moments: bool = False
    """Whether the bending moments are sensed too, which makes the task easy."""
    no_answer_cost: float = Field(0.0, ge=0, le=10)
    """Lost when time runs out. Under a short `time_limit`, silence is otherwise almost free."""
    time_limit: float = Field(60.0, gt=0, le=3600)
    """Seconds after which a trial is truncated."""
    substeps: int = Field(4, ge=1, le=10_000)
    """Steps of the motors and the world in one control period. The whiskers divide them further."""


class PoleWorld(parked.ParkedWorld):
    camera = Camera(target=(0.13, 0, 0.1), distance=0.8, yaw=-90, pitch=-62)
    whiskers = _WHISKERS

    def build(self) -> None:
        super().build()
        for _ in _SIDES:
            self.add_pole()


class WhiskerPole(parked.ParkedTask):
    """Sweep two whiskers together at a pole on each side, after Saig et al. 2012.

    The first action is the sweep's velocity, as a fraction of 0.25 m/s. The second answers: above
    0.5, the left pole is further back, and below -0.5, the right one.
    """

    Settings = PoleSettings
    Conditions = PoleConditions
    world = PoleWorld
    whiskers = _WHISKERS
    members_per_core = 8
    chance = 0.5

    dt = 0.02
    action_size = 2
    state_shapes = {  # noqa: RUF012
        **parked.state_shapes(_WHISKERS, obstacles=2),
        **dict.fromkeys(["sweep", "velocity", "interval", "touched", "is_spent"], ()),
        "onsets": (2,),
        "felt_moments": (2, 2),
    }
    solver_shapes = _WHISKERS.solver_shapes
    measures = (
        Quantity("contacts", "", "how many times both whiskers touched"),
        Quantity("duration", "s", "of the trial"),
        Quantity("travel", "m", "of the sweep, in both directions"),
    )
    drawn = ("offset", "behind")
    reasons = ("no answer", "wrong answer")

    def sensors(self) -> list[Sensor]:
        settings = self.settings
        return [
            Sensor(
                "interval",
                "s",
                "the right contact's time less the left's; only noise unless `touched`",
                -10,
                10,
                settings.timing_noise,
                settings.touch_delay,
            ),
            Sensor(
                "touched",
                "",
                "1 for the step in which the second whisker touches",
                0,
                1,
                0,
                settings.touch_delay,
            ),
            Sensor("sweep", "m", "how far forward the whiskers have been driven", -0.1, 0.1),
            self.moment_sensor(
                "felt_moments",
                "left then right, about y and z; zero unless `feel_moments`",
                2.0,
                settings.moment_noise * settings.feel_moments,
            ),
            Sensor("time", "s", "since the trial began", 0, 3600),
        ]

    def instructions(self) -> dict[str, Any]:
        return {"offsets": (self.settings.offset,) if self.settings.offset else OFFSETS}

    def encode(self, conditions: PoleConditions) -> dict[str, Any]:
        return super().encode(conditions) | {
            "behind": _SIDES.get(conditions.behind or "", math.nan)
        }

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.offset):
            state.offset = OFFSETS[int(uniform(key, 0) * len(OFFSETS))]
        if math.isnan(state.behind):
            state.behind = 1.0 if uniform(key, 1) < 0.5 else -1.0
        centre = CENTRE_SPREAD * (2 * uniform(key, 2) - 1)
        for index, side in enumerate((1.0, -1.0)):
            angle = (centre - side * state.behind * state.offset / 2) / POLE_DISTANCE
            parked.add_pole(state, index, side, POLE_DISTANCE, angle)
        parked.park(state, settings, SWEEP_START / POLE_DISTANCE)

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        drive = state.command[0]
        speed = min(max(FASTEST * abs(drive), SLOWEST), FASTEST) if abs(drive) >= AT_REST else 0.0
        state.velocity = math.copysign(speed, drive)
        stops = SWEEP_START / POLE_DISTANCE, SWEEP_END / POLE_DISTANCE
        turn = parked.turn_all(state, state.velocity / POLE_DISTANCE, settings.dt, *stops)
        state.travel += abs(turn) * POLE_DISTANCE

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        state.sweep = state.whisker_angles[0] * POLE_DISTANCE
        _time_contacts(state)
        for whisker in range(2):
            for axis in range(2):
                # A failed solve's NaN survives the product.
                felt = settings.feel_moments * state.moments[whisker, axis]
                state.felt_moments[whisker, axis] = felt

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        cost, answer = TIME_COST * settings.dt, state.command[1]
        if abs(answer) <= REPORT:
            is_last = state.time > (settings.max_steps - 0.5) * settings.dt
            return -cost - is_last * settings.no_answer_cost, Outcome.RUNNING
        if answer * state.behind > 0:
            return SUCCESS_BONUS - cost, Outcome.SUCCESS
        state.reason = 1
        return -SUCCESS_BONUS - cost, Outcome.FAILURE

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        state.duration = state.time


@formula
def _time_contacts(state: Record) -> None:
    """Note when each whisker first touches. Both must draw clear before they are timed again."""
    state.interval = state.touched = 0.0
    is_clear = state.velocity < 0 and not (state.touching[0] or state.touching[1])
    if is_clear or state.time == 0:
        state.onsets[0] = state.onsets[1] = math.nan
        state.is_spent = 0.0
    for whisker in range(2):
        if state.velocity >= 0 and state.touching[whisker] and math.isnan(state.onsets[whisker]):
            state.onsets[whisker] = state.time - state.touch_time[whisker]
    interval = state.onsets[1] - state.onsets[0]
    if not (math.isnan(interval) or state.is_spent):
        state.interval = interval
        state.touched = state.is_spent = 1.0
        state.contacts += 1
