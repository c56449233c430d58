"""Optimal feedback control, with a Kalman filter that allows for the delay."""

from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field
from scipy.linalg import block_diag

from sensorimotor.assets.manipulandum import (
    ARM,
    ARM_STIFFNESS,
    ARM_VISCOSITY,
    HANDLE_DAMPING,
    MAX_TORQUE,
)
from sensorimotor.controllers.gaussian import kalman_gains
from sensorimotor.controllers.linear_control import add_product, discretise, regulator_gains
from sensorimotor.controllers.reaching.perception import Reacher, ReacherSettings, angles_at
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.core.records import as_record
from sensorimotor.physics import two_link
from sensorimotor.physics.manipulandum import force_to_move_handle
from sensorimotor.physics.planar import Vector, apply, minus, plus, store, times

_TYPICAL_TORQUE = 3.0
"""N m. Motor noise is taken to be that of a command of this size."""
_SETTLING_TIME = 0.1
"""Seconds over which a speed is as costly as the distance that it would cover."""
_HORIZON_AFTER_LIMIT = 50
"""Steps. Without them, the regulator would relax as the time limit nears."""
_MAX_DESIGNS = 256


class LqgSettings(ReacherSettings):
    accuracy: float = Field(0.005, ge=1e-4, le=1)
    """Metres from the target, after the movement time, that cost one unit a step."""
    torque_rate: float = Field(10.0, ge=0.01, le=1e4)
    """N m/s of change in net torque that cost one unit a step."""
    load_drift_sd: float = Field(0.1, ge=0, le=100)
    """N m by which an unknown load may change in a step."""


class Lqg(Reacher):
    """A linear-quadratic-Gaussian controller of the arm, linearised at the start of each reach.

    The filter estimates the joints' displacement and velocity, and an unknown load, as they were
    one proprioceptive delay ago. The commands sent since then carry that estimate to the present.
    There is no planned path, and nothing is remembered between trials.
    """

    Settings: ClassVar = LqgSettings
    mind_shapes = Reacher.mind_shapes | {
        **dict.fromkeys(["delayed", "present", "error", "scratch"], (6,)),
        **dict.fromkeys(["acceleration", "jerk"], (2,)),
    }

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._commands = np.zeros((len(seeds), self.model.max_steps, 2))
        self._by_start: dict[tuple[float, ...], NDArray] = {}

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        self._designs: NDArray | None = None

    def decide(self, actions: NDArray) -> None:
        super().decide(actions)
        if self._designs is None:
            # Subjects who start within a centimetre of each other share a design.
            centimetres = self.sensed["start"].round(2)
            starts, rows = np.unique(centimetres, axis=0, return_inverse=True)
            self._rows = rows.ravel()
            self._designs = np.concatenate([self._design_at(tuple(start)) for start in starts])
        _regulate(
            *(self.active, self.steps, self.sensed, self.minds, self.constants),
            *(self._designs, self._rows, self._commands, actions),
        )

    def beliefs(self) -> dict[str, NDArray]:
        present = self.minds["present"].copy()
        return {
            "joint_angles": self.minds["rest_angles"] + present[:, :2],
            "joint_velocities": present[:, 2:4],
            "load": present[:, 4:],
        }

    def _design_at(self, start: tuple[float, ...]) -> NDArray:
        if start not in self._by_start:
            if len(self._by_start) >= _MAX_DESIGNS:
                self._by_start.clear()
            jacobian, inertia, viscosity = _linearise(start)
            self._by_start[start] = as_record(
                {"inertia": inertia, "viscosity": viscosity}
                | self._filter(inertia, viscosity)
                | {"feedback": self._feedback(jacobian, inertia)}
            )
        return self._by_start[start]

    def _filter(self, inertia: NDArray, viscosity: NDArray) -> dict[str, Any]:
        """For the state (displacement, velocity, load), driven by torque."""
        model, mobility = self.model, np.linalg.inv(inertia)
        dynamics = np.eye(6, k=2)
        dynamics[2:4] = mobility @ np.hstack([-np.array(ARM_STIFFNESS), -viscosity, np.eye(2)])
        transition, actuation = discretise(dynamics, np.eye(6, 2, k=-2) @ mobility, model.dt)
        process_noise = (model.motor_noise * _TYPICAL_TORQUE) ** 2 * actuation @ actuation.T
        process_noise[4:, 4:] += self.settings.load_drift_sd**2 * np.eye(2)
        noise = [model.sensors[name].noise for name in ("joint_angles", "joint_velocities")]
        sensor_noise = np.diag(np.repeat(noise, 2) ** 2 + 1e-8)
        gains, _ = kalman_gains(
            transition, np.eye(4, 6), process_noise, sensor_noise, model.max_steps
        )
        return {"transition": transition, "actuation": actuation, "correction": gains}

    def _feedback(self, jacobian: NDArray, inertia: NDArray) -> NDArray:
        """For the state (distance to go, velocity, acceleration), driven by jerk."""
        model = self.model
        transition, actuation = discretise(np.eye(6, k=2), np.eye(6, 2, k=-4), model.dt)
        at_hand = jacobian.T @ jacobian / self.settings.accuracy**2
        cost = block_diag(at_hand, _SETTLING_TIME**2 * at_hand, np.zeros((2, 2)))
        times_ahead = model.dt * np.arange(1, model.max_steps + _HORIZON_AFTER_LIMIT)
        is_due = times_ahead >= model.instructions["movement_time"]
        effort = inertia.T @ inertia / self.settings.torque_rate**2
        return -regulator_gains(transition, actuation, is_due[:, None, None] * cost, effort)


def _linearise(position: Vector) -> tuple[NDArray, NDArray, NDArray]:
    """The Jacobian, and the joint inertia and viscosity of the arm with the robot in hand."""
    pose = two_link.pose_reaching(ARM, position)
    jacobian = np.array(two_link.jacobian(ARM, pose))
    robot_mass = np.array([force_to_move_handle(position, (0, 0), axis) for axis in np.eye(2)]).T
    inertia = np.array(two_link.mass_matrix(ARM, pose)) + jacobian.T @ robot_mass @ jacobian
    return jacobian, inertia, ARM_VISCOSITY + HANDLE_DAMPING * jacobian.T @ jacobian


@kernel
def _regulate(
    active: NDArray,
    steps: NDArray,
    sensed: NDArray,
    minds: NDArray,
    constants: NDArray,
    designs: NDArray,
    rows: NDArray,
    commands: NDArray,
    actions: NDArray,
) -> None:
    for subject in range(len(active)):
        if not active[subject]:
            continue
        mind, design, step = minds[subject], designs[rows[subject]], steps[subject]
        instant = step - constants[0].proprioception_delay
        if instant > 0:
            _predict(mind.delayed, commands[subject, instant - 1], design, mind.scratch)
            _correct(mind, sensed[subject], design.correction[instant])
        _copy(mind.present, mind.delayed)
        for since in range(max(instant, 0), step):
            _predict(mind.present, commands[subject, since], design, mind.scratch)
        torques = _optimal_torques(mind, design, step, constants[0].dt)
        for joint in range(2):
            commands[subject, step, joint] = min(max(torques[joint], -MAX_TORQUE), MAX_TORQUE)
            actions[subject, joint] = commands[subject, step, joint] / MAX_TORQUE


@formula
def _copy(destination: NDArray, source: NDArray) -> None:
    for index in range(len(destination)):
        destination[index] = source[index]


@formula
def _predict(state: NDArray, torques: NDArray, design: Record, scratch: NDArray) -> None:
    scratch[:] = 0
    add_product(scratch, design.transition, state)
    add_product(scratch, design.actuation, torques)
    _copy(state, scratch)


@formula
def _correct(mind: Record, sensed: Record, gain: NDArray) -> None:
    surprise, state = mind.scratch, mind.delayed
    store(surprise, minus(minus(sensed.joint_angles, mind.rest_angles), state))
    store(surprise[2:], minus(sensed.joint_velocities, state[2:]))
    add_product(state, gain, surprise)


@formula
def _optimal_torques(mind: Record, design: Record, step: int, dt: float) -> Vector:
    displacement, velocity, load = mind.present[:2], mind.present[2:4], mind.present[4:]
    store(mind.error, minus(plus(mind.rest_angles, displacement), angles_at(mind.goal)))
    store(mind.error[2:], velocity)
    store(mind.error[4:], mind.acceleration)
    mind.jerk[:] = 0
    add_product(mind.jerk, design.feedback[step], mind.error)
    over_step = plus(mind.acceleration, times(dt / 2, mind.jerk))
    store(mind.acceleration, plus(mind.acceleration, times(dt, mind.jerk)))
    passive = plus(apply(ARM_STIFFNESS, displacement), apply(design.viscosity, velocity))
    return minus(plus(apply(design.inertia, over_step), passive), load)
