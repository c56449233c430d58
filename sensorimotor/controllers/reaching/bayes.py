"""The Bayesian learner of force fields."""

import math
from typing import Annotated, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.manipulandum import ARM, POSTURES
from sensorimotor.controllers.reaching import force_map
from sensorimotor.controllers.reaching.impedance import Impedance, cancel
from sensorimotor.controllers.reaching.perception import ReacherSettings, felt_field, field_lag
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.settings import one_of
from sensorimotor.physics import two_link
from sensorimotor.physics.planar import Vector, minus, plus, solve, times
from sensorimotor.physics.trajectories import minimum_jerk
from sensorimotor.physics.two_link import Pose

_REFERENCE_POSE = two_link.pose_at(POSTURES["middle"])
_DEVIATION_TIME = 0.1
"""Seconds over which a deviation in velocity lasts: about one radian of the arm's own swing."""


class BayesSettings(ReacherSettings):
    prior_sd: float = Field(0.5, ge=1e-6, le=1e3)
    """Newtons of uncertainty about the force at each velocity, before any is felt."""
    likelihood_sd: float = Field(5.0, ge=1e-6, le=1e3)
    """Newtons of uncertainty in one step's felt force. Its ratio to `prior_sd` sets the pace."""
    width: float = Field(0.12, ge=0, le=10)
    """m/s over which a felt force generalises."""
    forgetting: float = Field(0.001, ge=0, le=1)
    """The share of what has been learnt that is lost after each trial."""
    coordinates: Annotated[str, one_of("coordinates", ("hand", "joint"))] = "hand"
    """Learn `hand` force over hand velocity, or `joint` torque over joint velocity."""
    spacing: float = Field(0.04, ge=0.005, le=1)
    """m/s between states. The grid reaches 20 of them each way, and its edge serves beyond."""


class Bayes(Impedance):
    """`impedance`, which also learns a force map from what it feels and cancels what it expects.

    Each step's posterior is the next step's prior, within a trial as well as across trials.
    Joint velocities and torques are mapped as the hand velocities and forces that they would be
    in the middle workspace, so that the settings mean the same in both coordinates.
    """

    Settings: ClassVar = BayesSettings

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._maps = force_map.prior_maps(len(seeds), self.settings.prior_sd)
        self._correlation = force_map.correlations(self.settings.width, self.settings.spacing)

    def decide(self, actions: NDArray) -> None:
        super().decide(actions)
        _learn_and_cancel(
            *(self.active, self.steps, self.minds, self.moments, self.constants),
            *(self._maps, self._correlation, self.settings.coordinates == "joint", actions),
        )

    def end_trial(self, mask: NDArray, final_observations: NDArray, rewards: NDArray) -> None:
        super().end_trial(mask, final_observations, rewards)
        if self.settings.forgetting:
            _forget(np.flatnonzero(mask), self._maps, self.constants)

    def beliefs(self) -> dict[str, NDArray]:
        return force_map.describe(self._maps, self.settings.spacing)


class LocalBayesSettings(BayesSettings):
    width: float = Field(0.0, ge=0, le=0)
    """Always zero."""


class LocalBayes(Bayes):
    """`bayes` without generalisation: a felt force teaches it about that velocity only."""

    Settings: ClassVar = LocalBayesSettings


@kernel
def _learn_and_cancel(
    active: NDArray,
    steps: NDArray,
    minds: NDArray,
    moments: NDArray,
    constants: NDArray,
    maps: NDArray,
    correlation: NDArray,
    in_joints: bool,
    actions: NDArray,
) -> None:
    settings = constants[0]
    lag = field_lag(settings)
    for subject in range(len(active)):
        if not active[subject]:
            continue
        if steps[subject] > lag:
            pose, velocity, force = felt_field(moments[subject], steps[subject] - lag, settings)
            if in_joints:
                velocity = _same_joint_velocities(velocity, pose, _REFERENCE_POSE)
                force = _same_torques(force, pose, _REFERENCE_POSE)
            state = force_map.nearest_state(velocity, settings.spacing)
            force_map.observe_force(
                maps[subject], state, force, settings.likelihood_sd, correlation
            )
        mind = minds[subject]
        velocity = _present_velocity(
            mind, moments[subject, steps[subject]], steps[subject], settings
        )
        force = _expected(maps[subject], mind.arm_pose, velocity, settings.spacing, in_joints)
        cancel(actions[subject], mind, force)


@formula
def _present_velocity(mind: Record, latest: Record, step: int, settings: Record) -> Vector:
    """The planned velocity, plus as much of the last felt deviation from it as should persist."""
    delay = settings.proprioception_delay * settings.dt
    rate_then = minimum_jerk(step * settings.dt - delay, settings.movement_time)[1]
    deviation = minus(latest.velocity, times(rate_then, minus(mind.goal, mind.start)))
    return plus(mind.velocity, times(math.exp(-0.5 * (delay / _DEVIATION_TIME) ** 2), deviation))


@formula
def _expected(
    beliefs: NDArray, pose: Pose, velocity: Vector, spacing: float, in_joints: bool
) -> Vector:
    if in_joints:
        velocity = _same_joint_velocities(velocity, pose, _REFERENCE_POSE)
    force = force_map.expected_force(beliefs, force_map.nearest_state(velocity, spacing))
    return _same_torques(force, _REFERENCE_POSE, pose) if in_joints else force


@formula
def _same_joint_velocities(velocity: Vector, pose: Pose, other: Pose) -> Vector:
    return two_link.tip_velocity(ARM, other, solve(two_link.jacobian(ARM, pose), velocity))


@formula
def _same_torques(force: Vector, pose: Pose, other: Pose) -> Vector:
    return two_link.tip_force_of(ARM, other, two_link.torques_of(ARM, pose, force))


@kernel
def _forget(subjects: NDArray, maps: NDArray, constants: NDArray) -> None:
    for subject in subjects:
        force_map.forget(maps[subject], 1 - constants[0].forgetting, constants[0].prior_sd)
