"""Kinematics and rigid-body dynamics of a planar chain of two links.

A *pose* is the pair of unit vectors along the links. Working from it, rather than from the joint
angles, keeps sines and cosines out of the inner loops.
"""

import math

from sensorimotor.assets.chains import Link, TwoLink
from sensorimotor.core.jit import formula
from sensorimotor.physics.planar import (
    Matrix,
    Vector,
    apply,
    cross,
    dot,
    heading,
    leftwards,
    length,
    minus,
    plus,
    rotated,
    small_heading,
    solve,
    store,
    times,
    transposed,
)

type Pose = Matrix


@formula
def pose_at(angles: Vector) -> Pose:
    return heading(angles[0]), heading(angles[0] + angles[1])


@formula
def store_pose(array: Matrix, pose: Pose) -> None:
    store(array[0], pose[0])
    store(array[1], pose[1])


@formula
def pose_after(pose: Pose, small_turns: Vector) -> Pose:
    """The pose after the joints have turned a little."""
    upper = rotated(pose[0], small_heading(small_turns[0]))
    return upper, rotated(pose[1], small_heading(small_turns[0] + small_turns[1]))


@formula
def pose_reaching(chain: TwoLink, point: Vector) -> Pose:
    """The pose, with a positive second angle, that puts the tip at `point` or nearest to it."""
    upper, lower = chain.upper.length, chain.lower.length
    offset = minus(point, chain.base)
    outwards = times(1 / length(offset), offset)
    distance = min(max(length(offset), abs(upper - lower) + 0.01), 0.995 * (upper + lower))
    cosine = (distance**2 + upper**2 - lower**2) / (2 * distance * upper)
    first = rotated(outwards, (cosine, -math.sqrt(1 - cosine**2)))
    return first, times(1 / lower, minus(times(distance, outwards), times(upper, first)))


@formula
def angles_of(chain: TwoLink, pose: Pose) -> Vector:
    """The joint angles of a pose, with the first one nearest to the middle of its range."""
    middle = (chain.upper.lowest_angle + chain.upper.highest_angle) / 2
    return middle + _angle_between(heading(middle), pose[0]), _angle_between(pose[0], pose[1])


@formula
def _angle_between(a: Vector, b: Vector) -> float:
    return math.atan2(cross(a, b), dot(a, b))


@formula
def tip_position(chain: TwoLink, pose: Pose) -> Vector:
    elbow = plus(chain.base, times(chain.upper.length, pose[0]))
    return plus(elbow, times(chain.lower.length, pose[1]))


@formula
def jacobian(chain: TwoLink, pose: Pose) -> Matrix:
    """Tip velocity for each unit of joint velocity."""
    about_first = leftwards(minus(tip_position(chain, pose), chain.base))
    return transposed((about_first, leftwards(times(chain.lower.length, pose[1]))))


@formula
def tip_velocity(chain: TwoLink, pose: Pose, velocities: Vector) -> Vector:
    return apply(jacobian(chain, pose), velocities)


@formula
def torques_of(chain: TwoLink, pose: Pose, tip_force: Vector) -> Vector:
    return apply(transposed(jacobian(chain, pose)), tip_force)


@formula
def tip_force_of(chain: TwoLink, pose: Pose, torques: Vector) -> Vector:
    return solve(transposed(jacobian(chain, pose)), torques)


@formula
def _coupling(chain: TwoLink) -> float:
    return chain.lower.mass * chain.upper.length * chain.lower.centre_of_mass


@formula
def _inertia_about_joint(link: Link) -> float:
    return link.inertia + link.mass * link.centre_of_mass**2


@formula
def mass_matrix(chain: TwoLink, pose: Pose) -> Matrix:
    lower = _inertia_about_joint(chain.lower)
    upper = _inertia_about_joint(chain.upper) + chain.lower.mass * chain.upper.length**2
    shared = _coupling(chain) * dot(pose[0], pose[1])
    return (upper + lower + 2 * shared, lower + shared), (lower + shared, lower)


@formula
def velocity_torques(chain: TwoLink, pose: Pose, velocities: Vector) -> Vector:
    """The torques that balance the Coriolis and centrifugal forces."""
    first, second = velocities[0], velocities[1]
    strength = _coupling(chain) * cross(pose[0], pose[1])
    return -strength * second * (2 * first + second), strength * first * first


@formula
def accelerations(chain: TwoLink, pose: Pose, velocities: Vector, torques: Vector) -> Vector:
    """Forward dynamics."""
    free = minus(torques, velocity_torques(chain, pose, velocities))
    return solve(mass_matrix(chain, pose), free)


@formula
def torques_to_move_tip(
    chain: TwoLink, pose: Pose, velocities: Vector, tip_acceleration: Vector
) -> Vector:
    """Inverse dynamics."""
    inwards = plus(
        times(chain.upper.length * velocities[0] ** 2, pose[0]),
        times(chain.lower.length * (velocities[0] + velocities[1]) ** 2, pose[1]),
    )
    joint_accelerations = solve(jacobian(chain, pose), plus(tip_acceleration, inwards))
    inertial = apply(mass_matrix(chain, pose), joint_accelerations)
    return plus(inertial, velocity_torques(chain, pose, velocities))


@formula
def mass_moments(chain: TwoLink, pose: Pose) -> tuple[Vector, Vector]:
    """For each joint, the mass beyond it times the way to that mass's centre."""
    lower = times(chain.lower.mass * chain.lower.centre_of_mass, pose[1])
    upper = chain.upper.mass * chain.upper.centre_of_mass + chain.lower.mass * chain.upper.length
    return plus(times(upper, pose[0]), lower), lower


@formula
def beyond_range(chain: TwoLink, angles: Vector) -> Vector:
    """How far each joint is past the end of its range."""
    return _beyond_range(chain.upper, angles[0]), _beyond_range(chain.lower, angles[1])


@formula
def _beyond_range(link: Link, angle: float) -> float:
    return angle - min(max(angle, link.lowest_angle), link.highest_angle)


def can_reach(chain: TwoLink, point: Vector) -> bool:
    """Whether the tip can be at `point` with both joints within their ranges."""
    if length(minus(point, chain.base)) == 0:
        return False
    return not any(beyond_range(chain, angles_of(chain, pose_reaching(chain, point))))
