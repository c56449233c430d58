"""`Grasp`: reach to a cylinder with a thumb and a finger, and touch it or lift it."""

import math
from typing import Any

from sensorimotor.assets.hand import MAX_OPENING, TIP_RADIUS, TIP_REACH
from sensorimotor.core.draws import normal, subkey, uniform
from sensorimotor.core.jit import Record, formula
from sensorimotor.envs.grasp import eyes, scoring, senses
from sensorimotor.envs.grasp.settings import GraspConditions, GraspSettings
from sensorimotor.envs.grasp.world import GraspWorld
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.physics import hand, hand_body
from sensorimotor.physics.spatial import quaternion_of, store

START = (-0.335 - TIP_REACH, 0.0, -0.1, 0.0, 0.0, 0.0, TIP_RADIUS + 0.004, TIP_RADIUS + 0.004)
"""The first set point, with the tips 350 mm from the cylinder as in the thesis."""
MAX_RATES = (1.5, 1.5, 1.5, 3.0, 3.0, 3.0, 0.6, 0.6)
_LOWEST = (-0.5, -0.2, -0.2, -1.2, -1.2, -1.2, -MAX_OPENING, -MAX_OPENING)
_HIGHEST = (0.1, 0.2, 0.3, 1.2, 1.2, 1.2, MAX_OPENING, MAX_OPENING)
_CYLINDER_HEIGHT = 0.25
_KNOWN_TO_SUBJECTS = (
    *("lift_height", "lift_time", "visual_sd", "visual_growth", "eye_sd", "eye_growth"),
    *("metres_per_eye_radian", "haptic_sd", "haptic_size_sd"),
)


class Grasp(Task):
    """The thesis's experiments (Schlicht 2007), in a frame that turns with the cylinder.

    x is the line of reach, y the grip axis from thumb to finger, and z the cylinder's axis. The
    action is the velocity of the set points that the hand's muscles pull towards: the wrist's
    position and rotation, and the opening of each digit.
    """

    Settings = GraspSettings
    Conditions = GraspConditions
    world = GraspWorld
    jit = True
    revision = 1

    dt = 0.02
    action_size = 8
    state_shapes = {  # noqa: RUF012
        **hand.STATE,
        **hand_body.FRAME,
        **senses.STATE,
        **scoring.STATE,
        **dict.fromkeys(["cylinder_position", "cylinder_velocity", "cylinder_spin"], (3,)),
        "cylinder_turn": (4,),
    }
    truths = (
        Quantity("thumb_position", "m", "of the tip's centre"),
        Quantity("finger_position", "m", "of the tip's centre"),
        Quantity("aperture", "m", "between the pads"),
        Quantity("grip_force", "N", "the tips' mean force along the closing direction"),
        Quantity("cylinder_position", "m", "of its middle"),
    )
    measures = scoring.MEASURES
    reasons = scoring.REASONS
    drawn = ("tilt", "gaze", "offset")
    paths = ("thumb_position", "finger_position")

    def sensors(self) -> list[Sensor]:
        return senses.sensors(self.settings)

    def instructions(self) -> dict[str, Any]:
        return {name: getattr(self.settings, name) for name in _KNOWN_TO_SUBJECTS}

    def encode(self, conditions: GraspConditions) -> dict[str, Any]:
        numbers = super().encode(conditions)
        numbers["lifting"] = numbers.pop("goal") == "lift"
        numbers["stands_free"] = numbers.pop("support") == "free"
        if numbers["stands_free"] or numbers["tilt"] > math.pi / 2:
            numbers["tilt"] = math.pi / 2
        return numbers

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.tilt):
            state.tilt = math.pi / 2 * uniform(key, 0)
        if math.isnan(state.gaze):
            state.gaze = eyes.GAZE_PRIOR_SD * normal(key, 1)
        if math.isnan(state.offset):
            state.offset = settings.offset_sd * normal(int(state.subject_key), 0)
        senses.draw_errors(state, settings, subkey(key, 2))
        store(state.frame_origin, (0.0, 0.0, _CYLINDER_HEIGHT))
        store(state.frame_turn, quaternion_of((math.pi / 2 - state.tilt, 0.0, 0.0)))
        store(state.up, (0.0, math.cos(state.tilt), math.sin(state.tilt)))
        state.cylinder_position[1], state.cylinder_turn[3] = state.offset, 1.0
        store(state.set_point, START)
        hand.place_at_rest(state)

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        for axis in range(8):
            now = state.set_point[axis]
            wanted = now + settings.dt * MAX_RATES[axis] * state.command[axis]
            allowed = min(max(wanted, _LOWEST[axis]), _HIGHEST[axis])
            state.set_point_rate[axis] = (allowed - now) / settings.dt

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        scoring.track(state, settings.dt)
        senses.look(state, settings)
        senses.feel(state)

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        return scoring.judge(state, settings)

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        scoring.conclude(state, settings)
