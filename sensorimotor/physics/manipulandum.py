"""An arm that holds the handle of a robot: the forces between them, and their motion.

The functions work on a record with the fields in `STATE`. Both engines take their joint torques
from `joint_torques`; PyBullet then integrates them, or `integrate` does in the same way. A
record that also has the fields of `muscles.STATE` is driven by those.
"""

from sensorimotor.assets.manipulandum import (
    ARM,
    ARM_STIFFNESS,
    ARM_VISCOSITY,
    GRIP_DAMPING,
    GRIP_STIFFNESS,
    HANDLE_DAMPING,
    MAX_TORQUE,
    ROBOT,
    STOP_STIFFNESS,
)
from sensorimotor.core.jit import Record, by_field, formula
from sensorimotor.physics import muscles, two_link
from sensorimotor.physics.planar import (
    Matrix,
    Vector,
    apply,
    cross,
    dot,
    minus,
    plus,
    solve,
    store,
    times,
)
from sensorimotor.physics.two_link import Pose, tip_position, tip_velocity, torques_of

CHANNEL_STIFFNESS = 5_000.0
CHANNEL_DAMPING = 30.0
_NEARLY_STRAIGHT = 0.5

STATE: dict[str, tuple[int, ...]] = {
    "joint_angles": (2,),
    "joint_velocities": (2,),
    "arm_pose": (2, 2),
    "robot_angles": (2,),
    "robot_velocities": (2,),
    "robot_pose": (2, 2),
    "rest_angles": (2,),
    # What the robot's motors render:
    "hand_field": (2, 2),  # force for each unit of handle velocity
    "joint_field": (2, 2),  # arm torque for each unit of joint velocity
    "channel_normal": (2,),  # across a channel through `start`; zero for no channel
    "start": (2,),
    "extra_force": (2,),
}


@formula
def place_at_rest(state: Record) -> None:
    """Put the hand and the handle at `state.start`, with the arm's springs relaxed there."""
    arm_angles = two_link.angles_of(ARM, two_link.pose_reaching(ARM, state.start))
    robot_angles = two_link.angles_of(ROBOT, two_link.pose_reaching(ROBOT, state.start))
    store(state.rest_angles, arm_angles)
    set_joints(state, arm_angles, (0.0, 0.0), robot_angles, (0.0, 0.0))


@formula
def set_joints(
    state: Record,
    arm_angles: Vector,
    arm_velocities: Vector,
    robot_angles: Vector,
    robot_velocities: Vector,
) -> None:
    store(state.joint_angles, arm_angles)
    store(state.joint_velocities, arm_velocities)
    store(state.robot_angles, robot_angles)
    store(state.robot_velocities, robot_velocities)
    two_link.store_pose(state.arm_pose, two_link.pose_at(arm_angles))
    two_link.store_pose(state.robot_pose, two_link.pose_at(robot_angles))


@formula
def hand_motion(state: Record) -> tuple[Vector, Vector]:
    """The hand's position and velocity."""
    pose = state.arm_pose
    return tip_position(ARM, pose), tip_velocity(ARM, pose, state.joint_velocities)


@formula
def handle_motion(state: Record) -> tuple[Vector, Vector]:
    """The handle's position and velocity."""
    pose = state.robot_pose
    return tip_position(ROBOT, pose), tip_velocity(ROBOT, pose, state.robot_velocities)


@formula
def grip_force(state: Record) -> Vector:
    """The force of the handle on the hand, through the stiff spring and damper of the grip."""
    hand, hand_velocity = hand_motion(state)
    handle, handle_velocity = handle_motion(state)
    spring = times(GRIP_STIFFNESS, minus(handle, hand))
    return plus(spring, times(GRIP_DAMPING, minus(handle_velocity, hand_velocity)))


@formula
def spring_torques(displacement: Vector, velocities: Vector) -> Vector:
    """The arm's own stiffness and viscosity, `displacement` away from its rest posture."""
    return times(-1.0, plus(apply(ARM_STIFFNESS, displacement), apply(ARM_VISCOSITY, velocities)))


@formula
def _commanded_torques(state: Record) -> Vector:
    """`state.command` is the joint torques, as fractions of `MAX_TORQUE`."""
    displacement = minus(state.joint_angles, state.rest_angles)
    passive = spring_torques(displacement, state.joint_velocities)
    return plus(times(MAX_TORQUE, state.command), passive)


_own_torques = by_field("activations", muscles.torques, _commanded_torques)
activate_muscles = by_field("activations", muscles.activate, lambda state: None)


@formula
def viscous_force(
    field: Record, velocity: Vector, arm_pose: Pose, joint_velocities: Vector
) -> Vector:
    """The force at the handle from `field.hand_field` and `field.joint_field`."""
    in_hand, torques = apply(field.hand_field, velocity), apply(field.joint_field, joint_velocities)
    if torques[0] == 0 and torques[1] == 0:
        return in_hand
    # A straight arm would need an infinite force to feel a torque, so the field fades there.
    fading = min(cross(arm_pose[0], arm_pose[1]) / _NEARLY_STRAIGHT, 1.0) ** 2
    return plus(in_hand, times(fading, two_link.tip_force_of(ARM, arm_pose, torques)))


@formula
def channel_force(state: Record, position: Vector, velocity: Vector) -> Vector:
    across = state.channel_normal
    depth, rate = dot(across, minus(position, state.start)), dot(across, velocity)
    return times(-(CHANNEL_STIFFNESS * depth + CHANNEL_DAMPING * rate), across)


@formula
def field_force(state: Record) -> Vector:
    """The force that the robot's motors render at the handle."""
    position, velocity = handle_motion(state)
    viscous = viscous_force(state, velocity, state.arm_pose, state.joint_velocities)
    return plus(plus(viscous, channel_force(state, position, velocity)), state.extra_force)


@formula
def joint_torques(state: Record) -> tuple[Vector, Vector]:
    """All the torques on the arm's joints, and all those on the robot's."""
    grip = grip_force(state)
    on_arm = plus(_own_torques(state), torques_of(ARM, state.arm_pose, grip))
    damping = times(HANDLE_DAMPING, handle_motion(state)[1])
    on_robot = torques_of(ROBOT, state.robot_pose, minus(field_force(state), plus(grip, damping)))
    return (
        minus(on_arm, times(STOP_STIFFNESS, two_link.beyond_range(ARM, state.joint_angles))),
        minus(on_robot, times(STOP_STIFFNESS, two_link.beyond_range(ROBOT, state.robot_angles))),
    )


@formula
def integrate(state: Record, duration: float) -> None:
    """One step of semi-implicit Euler, which is also PyBullet's method."""
    on_arm, on_robot = joint_torques(state)
    arm = two_link.accelerations(ARM, state.arm_pose, state.joint_velocities, on_arm)
    robot = two_link.accelerations(ROBOT, state.robot_pose, state.robot_velocities, on_robot)
    _move(state.joint_angles, state.joint_velocities, state.arm_pose, arm, duration)
    _move(state.robot_angles, state.robot_velocities, state.robot_pose, robot, duration)
    activate_muscles(state)


@formula
def _move(
    angles: Vector, velocities: Vector, pose: Pose, accelerations: Vector, duration: float
) -> None:
    store(velocities, plus(velocities, times(duration, accelerations)))
    turns = times(duration, velocities)
    store(angles, plus(angles, turns))
    two_link.store_pose(pose, two_link.pose_after(pose, turns))


@formula
def force_to_move_handle(position: Vector, velocity: Vector, acceleration: Vector) -> Vector:
    """What the hand must apply to move the robot like this when it renders no field."""
    pose = two_link.pose_reaching(ROBOT, position)
    joint_velocities = solve(two_link.jacobian(ROBOT, pose), velocity)
    torques = two_link.torques_to_move_tip(ROBOT, pose, joint_velocities, acceleration)
    return plus(two_link.tip_force_of(ROBOT, pose, torques), times(HANDLE_DAMPING, velocity))


def curl_matrix(strength: float) -> Matrix:
    """The viscous field that pushes to the right of the motion: clockwise, seen from above."""
    return (0.0, strength), (-strength, 0.0)
