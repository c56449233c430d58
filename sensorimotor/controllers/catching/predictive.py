"""A Bayesian catcher, which takes each touch to be about where it was a delay ago."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.catcher import FIELD_HEIGHT, REACH, RELEASE_HEIGHT, TOP_SPEED
from sensorimotor.controllers.compiled import CompiledController
from sensorimotor.controllers.sequential import posterior
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.settings import Settings
from sensorimotor.envs.delayed_catch import PULSE_SPACING, on_tape
from sensorimotor.envs.quantities import NominalModel

_CELL = 0.0025
_RIVAL_DISTANCE = 0.02
_PULSES_IN_A_FALL = round(RELEASE_HEIGHT / PULSE_SPACING)
_PULSES_OUT_OF_REACH = round((RELEASE_HEIGHT - FIELD_HEIGHT) / PULSE_SPACING)


class PredictiveSettings(Settings):
    search_speed: float = Field(1.0, gt=0, le=TOP_SPEED)
    """In m/s, until it is sure where the object is."""
    confidence: float = Field(0.999, gt=0.5, lt=1)
    """That is, this sure of one place against any other 2 cm or more away."""


class Predictive(CompiledController):
    """It counts the speed cue's pulses to know when an object can be felt, and when it lands.

    Its belief is over the object's place on the tape, as reckoned from its own commands.
    """

    Settings = PredictiveSettings
    task_name = "DelayedCatch"
    delays: ClassVar = {"delay": "reward_cue"}

    def __init__(self, model: NominalModel, **settings: Any) -> None:
        super().__init__(model, **settings)
        if not model.instructions["speed_cue"]:
            raise InputError("it needs the speed cue, to know when an object has landed")
        self.mind_shapes = {
            **dict.fromkeys(["position", "pulses", "was_sounding", "goal", "is_sure"], ()),
            "past_positions": (model.delay_steps("touch") + 1,),
            "log_belief": self.constants["places"][0].shape,
        }

    def more_constants(self) -> dict[str, Any]:
        return {
            "places": np.arange(0, self.model.instructions["tape_length"] - _CELL / 2, _CELL),
            "touch_sd": math.hypot(self.model.sensors["touch"].noise, _CELL / REACH),
            "log_odds": math.log(self.settings.confidence / (1 - self.settings.confidence)),
        }

    def decide(self, actions: NDArray) -> None:
        _catch(self.active, self.steps, self.sensed, self.minds, self.constants, actions)

    def beliefs(self) -> dict[str, NDArray]:
        offsets = self.constants["places"] - self.minds["position"][:, None]
        return {"offset": offsets, "probability": posterior(self.minds["log_belief"], axis=1)}


@kernel
def _catch(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    constants: NDArray,
    actions: NDArray,
) -> None:
    for subject in range(len(active)):
        if active[subject]:
            mind, past = minds[subject], minds[subject].past_positions
            past[steps[subject] % len(past)] = mind.position
            _count_pulses(mind, sensed[subject].speed_cue)
            if mind.pulses > _PULSES_OUT_OF_REACH and not mind.is_sure:
                felt_from = past[(steps[subject] + 1) % len(past)]
                _weigh_touch(mind, sensed[subject].touch, felt_from, constants[0])
            speed = _speed(mind, constants[0])
            mind.position += speed * constants[0].dt
            actions[subject, 0] = speed / TOP_SPEED


@formula
def _count_pulses(mind: Record, is_sounding: float) -> None:
    mind.pulses += is_sounding > mind.was_sounding
    mind.was_sounding = is_sounding
    if mind.pulses > _PULSES_IN_A_FALL:
        mind.pulses, mind.is_sure = 1.0, 0.0
        mind.log_belief[:] = 0.0


@formula
def _weigh_touch(mind: Record, touch: float, felt_from: float, constants: Record) -> None:
    """Bayes' rule. The likelihood has Student's tails, for touch jumps at the edge of reach."""
    best = 0
    for cell, place in enumerate(constants.places):
        distance = abs(on_tape(place - felt_from, constants.tape_length))
        error = (touch - distance / REACH * (distance <= REACH)) / constants.touch_sd
        mind.log_belief[cell] -= 2 * math.log1p(error * error / 3)
        best = cell if mind.log_belief[cell] > mind.log_belief[best] else best
    mind.goal, rival = constants.places[best], -math.inf
    for cell, place in enumerate(constants.places):
        if abs(on_tape(place - mind.goal, constants.tape_length)) >= _RIVAL_DISTANCE:
            rival = max(rival, mind.log_belief[cell])
    mind.is_sure = mind.log_belief[best] - rival > constants.log_odds


@formula
def _speed(mind: Record, constants: Record) -> float:
    if not mind.is_sure:
        return constants.search_speed
    remaining = on_tape(mind.goal - mind.position, constants.tape_length)
    return min(max(remaining / constants.dt, -TOP_SPEED), TOP_SPEED)
