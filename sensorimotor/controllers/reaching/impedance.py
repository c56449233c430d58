"""A minimum-jerk plan, carried out through the arm's own stiffness and viscosity."""

from numpy.typing import NDArray

from sensorimotor.assets.manipulandum import ARM, MAX_TORQUE
from sensorimotor.controllers.reaching.perception import Reacher
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.physics import two_link
from sensorimotor.physics.manipulandum import force_to_move_handle, spring_torques
from sensorimotor.physics.planar import Vector, minus, plus, solve, store, times
from sensorimotor.physics.trajectories import minimum_jerk


class Impedance(Reacher):
    """Sends the torques that would follow the plan in a null field, and never learns.

    This is the unadapted controller of Shadmehr & Mussa-Ivaldi 1994: off the plan, the arm's
    springs pull back towards it.
    """

    mind_shapes = Reacher.mind_shapes | {
        **dict.fromkeys(["position", "velocity", "joint_velocities"], (2,)),
        "arm_pose": (2, 2),
    }

    def decide(self, actions: NDArray) -> None:
        super().decide(actions)
        _follow_plan(self.active, self.steps, self.minds, self.constants, actions)


@kernel
def _follow_plan(
    active: NDArray, steps: NDArray, minds: NDArray, constants: NDArray, actions: NDArray
) -> None:
    for subject in range(len(active)):
        if active[subject]:
            # A command is held for a whole step, so it is planned for the step's middle.
            time = (steps[subject] + 0.5) * constants[0].dt
            acceleration = _plan(minds[subject], time, constants[0].movement_time)
            torques = _null_field_torques(minds[subject], acceleration)
            store(actions[subject], times(1 / MAX_TORQUE, torques))


@formula
def _plan(mind: Record, time: float, movement_time: float) -> Vector:
    """Note where and how fast the arm should be moving, and return the hand's acceleration."""
    reach = minus(mind.goal, mind.start)
    share, rate, acceleration = minimum_jerk(time, movement_time)
    store(mind.position, plus(mind.start, times(share, reach)))
    store(mind.velocity, times(rate, reach))
    pose = two_link.pose_reaching(ARM, mind.position)
    two_link.store_pose(mind.arm_pose, pose)
    store(mind.joint_velocities, solve(two_link.jacobian(ARM, pose), mind.velocity))
    return times(acceleration, reach)


@formula
def _null_field_torques(mind: Record, acceleration: Vector) -> Vector:
    for_arm = two_link.torques_to_move_tip(ARM, mind.arm_pose, mind.joint_velocities, acceleration)
    on_handle = force_to_move_handle(mind.position, mind.velocity, acceleration)
    for_robot = two_link.torques_of(ARM, mind.arm_pose, on_handle)
    displacement = minus(two_link.angles_of(ARM, mind.arm_pose), mind.rest_angles)
    return minus(plus(for_arm, for_robot), spring_torques(displacement, mind.joint_velocities))


@formula
def cancel(action: NDArray, mind: Record, expected_force: Vector) -> None:
    """The command is the force towards the goal, minus the force expected from the field."""
    torques = two_link.torques_of(ARM, mind.arm_pose, expected_force)
    store(action, minus(action, times(1 / MAX_TORQUE, torques)))
