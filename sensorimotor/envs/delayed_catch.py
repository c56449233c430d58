"""`DelayedCatch`: get under falling objects by touch alone, when touch comes late."""

import math
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.catcher import (
    CATCH_DISTANCE,
    FALL_SPEEDS,
    FIELD_HEIGHT,
    MAX_FORCE,
    REACH,
    RELEASE_HEIGHT,
    TOP_SPEED,
)
from sensorimotor.core.draws import uniform
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Settings, one_of
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome, Task, TaskSettings
from sensorimotor.envs.world import World
from sensorimotor.physics.bullet import Camera
from sensorimotor.physics.servos import Servos

PULSE_SPACING = 0.01
"""The speed cue sounds once for each centimetre of fall, for the first quarter of it."""
REWARD_CUE_TIME = 0.1
PASS_MARK = 0.75
"""The share of the objects that a successful trial catches."""
_EXACT_FITNESS_RANGE = 0.16
_LONGEST_FALL = RELEASE_HEIGHT / FALL_SPEEDS[0] + 0.01


class CatchConditions(Settings):
    gain: float = Field(1.0, ge=-4, le=4)
    """What the catcher's speed is multiplied by."""
    fall_speed: float | None = Field(None, ge=FALL_SPEEDS[0], le=2 * FALL_SPEEDS[-1])
    """In m/s. By default each object has one of the paper's seven, from 0.04 to 0.16."""
    offset: float | None = Field(None, ge=-1, le=1)
    """Of the first object from the catcher, in metres. By default it is anywhere, like the rest."""


class CatchSettings(TaskSettings, CatchConditions):
    delay: float = Field(0.035, ge=0, le=10)
    """Seconds by which all three senses are late. The paper's long delay is 0.285."""
    objects: int = Field(32, ge=1, le=500)
    """In a trial, one after another."""
    tape_length: float = Field(0.28, ge=2 * REACH, le=2)
    """Metres after which the tape repeats, and so the distance between objects in a row."""
    fitness: Annotated[str, one_of("fitness", ("catches", "exact"))] = "catches"
    """What the return is: the share of `catches`, or the `exact` fitness."""
    speed_cue: bool = True
    """Whether the pulses that tell the speed of fall are heard."""
    reward_cue: bool = True
    """Whether a catch is heard."""
    touch_noise: float = Field(0.0, ge=0, le=0.2)
    """SD of the noise on `touch`."""
    time_limit: float = Field(200.32, gt=0, le=3600)
    """Seconds after which a trial is truncated. By default the slowest objects have time."""

    def time_needed(self) -> float:
        return self.objects * _LONGEST_FALL


class CatchWorld(World):
    camera = Camera(target=(0, 0, 0.115), distance=0.5, yaw=0, pitch=-12)
    rebuilds = False

    def build(self) -> None:
        self._servos = Servos(self.client, self.client.load("catcher", (0, 0, 0)), MAX_FORCE)

    def place(self, state: Record) -> None:
        self._places = state.places.tolist()
        self._servos.place(self._places)

    def advance(self, states: NDArray) -> None:
        # The task moves bodies too: a new object to the top, and the catcher round the loop.
        if states["places"][0].tolist() != self._places:
            self.place(states[0])
        self._places = self._servos.run(states["speeds"][0].tolist(), self.settings.substeps)
        states["places"][0] = self._places

    def decorate(self) -> None:
        half, add = self.settings.tape_length / 2, self.client.add_prop
        add("box", (0.93, 0.92, 0.89, 1), (0, 0.05, 0.12), halfExtents=(half + 0.05, 0.005, 0.16))
        add("cylinder", (0.3, 0.3, 0.33, 1), (0, 0, -0.02), radius=half + 0.05, length=0.02)


_CATCHER, _OBJECT, _HEIGHT = range(3)


class DelayedCatch(Task):
    """A catcher slides along a looped tape, under objects that fall (Rohde & Di Paolo 2007).

    The action is its velocity, as a fraction of 1 m/s.
    """

    Settings = CatchSettings
    Conditions = CatchConditions
    world = CatchWorld
    jit = True
    worlds_per_core = 8
    usual_trials = 4

    dt = 0.007
    action_size = 1
    state_shapes = {  # noqa: RUF012
        **dict.fromkeys(["places", "speeds"], (3,)),
        **dict.fromkeys(["touch", "speed_cue", "reward_cue", "reward_cue_ends"], ()),
        **dict.fromkeys(["key", "fallen", "touched", "approach", "earned"], ()),
    }
    truths = (
        Quantity(
            "places", "m", "of the catcher and the object on the tape, and the object's height"
        ),
        Quantity("offset", "m", "of the object from the catcher, the short way round"),
    )
    measures = (
        Quantity("caught", "", "the share of the objects: the paper's F"),
        Quantity("exact_fitness", "", "the mean of 1 - sqrt(|offset| / 0.16 m) on landing: its F'"),
        Quantity("displacement", "m", "the mean |offset| on landing"),
        Quantity("overshoot", "m", "how far past a touched object it ended, on average"),
        Quantity("touch_speed", "m/s", "the catcher's mean speed on first touching an object"),
    )

    def sensors(self) -> list[Sensor]:
        noise, delay = self.settings.touch_noise, self.settings.delay
        touch = "|offset| / 6 cm, within 6 cm sideways and 16 cm above; else 0"
        return [
            Sensor("touch", "", touch, -2, 3, noise, delay),
            Sensor("speed_cue", "", "a pulse for each centimetre of fall", 0, 1, 0, delay),
            Sensor("reward_cue", "", "1 for 0.1 s after a catch", 0, 1, 0, delay),
        ]

    def instructions(self) -> dict[str, Any]:
        return self.settings.model_dump(include={"tape_length", "speed_cue"})

    def constants(self) -> dict[str, Any]:
        return {"is_exact": self.settings.fitness == "exact"}

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        state.key = key >> 11  # the bits that a float holds
        _release(state, settings)
        if not math.isnan(state.offset):
            state.places[_OBJECT] = on_tape(state.offset, settings.tape_length)

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        state.speeds[_CATCHER] = TOP_SPEED * state.gain * state.command[0]

    @staticmethod
    @formula
    def simulate(state: Record, settings: Record, duration: float) -> None:
        state.places[_CATCHER] += duration * state.speeds[_CATCHER]
        state.places[_HEIGHT] += duration * state.speeds[_HEIGHT]

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        places = state.places
        places[_CATCHER] = on_tape(places[_CATCHER], settings.tape_length)
        if places[_HEIGHT] <= 0:
            _land(state, settings)
            _release(state, settings)
        state.offset = on_tape(places[_OBJECT] - places[_CATCHER], settings.tape_length)
        is_felt = abs(state.offset) <= REACH and places[_HEIGHT] <= FIELD_HEIGHT
        state.touch = abs(state.offset) / REACH * is_felt
        if is_felt and not state.approach:
            state.approach = math.copysign(1, state.speeds[_CATCHER])
            state.touch_speed += abs(state.speeds[_CATCHER])
            state.touched += 1
        pulses = (RELEASE_HEIGHT - places[_HEIGHT]) / PULSE_SPACING
        state.speed_cue = settings.speed_cue and pulses - np.floor(pulses) < 0.25
        state.reward_cue = settings.reward_cue and state.time < state.reward_cue_ends

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        total = state.exact_fitness if settings.is_exact else state.caught
        reward = 0.0
        if total != state.earned:
            reward, state.earned = (total - state.earned) / settings.objects, total
        if state.fallen < settings.objects:
            return reward, Outcome.RUNNING
        has_passed = state.caught >= PASS_MARK * settings.objects
        return reward, Outcome.SUCCESS if has_passed else Outcome.FAILURE

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        each_object = 1 / state.fallen if state.fallen else math.nan
        each_touch = 1 / state.touched if state.touched else math.nan
        state.caught *= each_object
        state.exact_fitness *= each_object
        state.displacement *= each_object
        state.overshoot *= each_touch
        state.touch_speed *= each_touch


@formula
def on_tape(position: float, tape_length: float) -> float:
    """The same place on the loop, within half its length of zero."""
    if -1.5 * tape_length < position < 1.5 * tape_length:  # nearly always, and much quicker
        half = tape_length / 2
        return (
            position
            - (tape_length if position >= half else 0.0)
            + (tape_length if position < -half else 0.0)
        )
    return position - tape_length * math.floor(position / tape_length + 0.5)


@formula
def _release(state: Record, settings: Record) -> None:
    key, draw = int(state.key), 2 * int(state.fallen)
    speed = FALL_SPEEDS[int(uniform(key, draw) * len(FALL_SPEEDS))]
    state.speeds[_HEIGHT] = -(speed if math.isnan(state.fall_speed) else state.fall_speed)
    state.places[_OBJECT] = (uniform(key, draw + 1) - 0.5) * settings.tape_length
    # Nudged down, so that rounding never decides the step at which it passes a round height.
    state.places[_HEIGHT] = RELEASE_HEIGHT - 1e-6
    state.approach = 0.0


@formula
def _land(state: Record, settings: Record) -> None:
    offset = on_tape(state.places[_OBJECT] - state.places[_CATCHER], settings.tape_length)
    state.fallen += 1
    state.displacement += abs(offset)
    state.overshoot -= state.approach * offset
    state.exact_fitness += 1 - math.sqrt(abs(offset) / _EXACT_FITNESS_RANGE)
    if abs(offset) < CATCH_DISTANCE:
        state.caught += 1
        state.reward_cue_ends = state.time + REWARD_CUE_TIME - settings.dt / 2
