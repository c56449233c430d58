"""What every reaching controller keeps track of: the goal, and what it has seen and felt."""

from typing import ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.manipulandum import ARM
from sensorimotor.controllers.compiled import CompiledController
from sensorimotor.controllers.gaussian import fuse
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.records import record_type
from sensorimotor.core.settings import Settings
from sensorimotor.physics import two_link
from sensorimotor.physics.manipulandum import force_to_move_handle
from sensorimotor.physics.planar import Vector, minus, plus, store, times
from sensorimotor.physics.two_link import Pose

_LEVER = 0.45
"""Metres that the hand moves for a radian at a joint, roughly."""

_MOMENT = record_type(
    {"cursor_visible": (), "arm_pose": (2, 2)}
    | dict.fromkeys(["cursor", "force", "position", "velocity"], (2,))
)


class ReacherSettings(Settings):
    cursor_offset_sd: float = Field(0.01, ge=0, le=1)
    """Prior SD, in metres, of the cursor's offset from the hand when a trial begins."""
    cursor_drift_sd: float = Field(0.0005, ge=0, le=1)
    """Metres that the offset may drift in a step. With both at zero, vision is ignored."""


class Reacher(CompiledController):
    """Remembers the trial so far, and aims the hand so that the cursor meets the target.

    `moments` has a record for each subject and step of the trial.
    """

    Settings = ReacherSettings
    task_name = "ForceField"
    mind_shapes = {  # noqa: RUF012
        **dict.fromkeys(["start", "goal", "rest_angles", "cursor_offset"], (2,)),
        "offset_variance": (),
    }
    delays: ClassVar = {
        "vision_delay": "cursor",
        "proprioception_delay": "joint_angles",
        "force_delay": "force",
    }

    def more_constants(self) -> dict[str, float]:
        if self.model.action_size != 2:
            raise InputError(f"{type(self).__name__} sends joint torques, and cannot drive muscles")
        seen, felt = (self.model.sensors[name].noise for name in ("cursor", "joint_angles"))
        return {"disagreement_variance": seen**2 + (_LEVER * felt) ** 2 + 1e-12}

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self.moments = np.zeros((len(seeds), self.model.max_steps), _MOMENT)

    def decide(self, actions: NDArray) -> None:
        _perceive(self.active, self.steps, self.sensed, self.minds, self.moments, self.constants)


@kernel
def _perceive(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    moments: NDArray,
    constants: NDArray,
) -> None:
    for subject in range(len(active)):
        if not active[subject]:
            continue
        mind, now, step = minds[subject], sensed[subject], steps[subject]
        if step == 0:
            _prepare(mind, now, constants[0])
        _note(moments[subject, step], now)
        _track_cursor_offset(mind, moments[subject], step, constants[0])
        store(mind.goal, minus(plus(now.start, now.target), mind.cursor_offset))


@formula
def _prepare(mind: Record, now: Record, constants: Record) -> None:
    store(mind.start, now.start)
    store(mind.rest_angles, angles_at(now.start))
    mind.offset_variance = constants.cursor_offset_sd**2


@formula
def angles_at(hand_position: Vector) -> Vector:
    return two_link.angles_of(ARM, two_link.pose_reaching(ARM, hand_position))


@formula
def _note(moment: Record, now: Record) -> None:
    pose = two_link.pose_at(now.joint_angles)
    two_link.store_pose(moment.arm_pose, pose)
    store(moment.position, two_link.tip_position(ARM, pose))
    store(moment.velocity, two_link.tip_velocity(ARM, pose, now.joint_velocities))
    store(moment.force, now.force)
    store(moment.cursor, now.cursor)
    moment.cursor_visible = now.cursor_visible


@formula
def cursor_and_hand(
    mind: Record, moments: NDArray, step: int, constants: Record
) -> tuple[float, Vector, Vector]:
    """Whether the cursor was seen, and where it and the felt hand were at one instant.

    Both are from the start, and as recent as is known at `step`.
    """
    instant = step - max(constants.vision_delay, constants.proprioception_delay)
    seen = moments[max(instant + constants.vision_delay, 0)]
    felt = moments[max(instant + constants.proprioception_delay, 0)]
    return seen.cursor_visible, (seen.cursor[0], seen.cursor[1]), minus(felt.position, mind.start)


@formula
def _track_cursor_offset(mind: Record, moments: NDArray, step: int, constants: Record) -> None:
    is_seen, cursor, hand = cursor_and_hand(mind, moments, step, constants)
    variance = mind.offset_variance = mind.offset_variance + constants.cursor_drift_sd**2
    if is_seen:
        offset = minus(cursor, hand)
        for axis in range(2):
            mind.cursor_offset[axis], mind.offset_variance = fuse(
                mind.cursor_offset[axis], variance, offset[axis], constants.disagreement_variance
            )


@formula
def field_lag(settings: Record) -> int:
    """Steps until `felt_field` is known. An acceleration needs the velocity one step later."""
    return max(settings.proprioception_delay + 1, settings.force_delay)


@formula
def felt_field(moments: NDArray, instant: int, settings: Record) -> tuple[Pose, Vector, Vector]:
    """The arm's pose and velocity, and the part of the felt force that the bare robot lacks."""
    arrival = instant + settings.proprioception_delay
    felt = moments[arrival]
    change = minus(moments[arrival + 1].velocity, moments[arrival - 1].velocity)
    usual = force_to_move_handle(felt.position, felt.velocity, times(0.5 / settings.dt, change))
    force = plus(moments[instant + settings.force_delay].force, usual)
    return felt.arm_pose, (felt.velocity[0], felt.velocity[1]), force
