"""The number of physics steps that a control period of `Grasp` needs.

PyBullet detects a contact or a joint stop one step after it begins, so penetration grows with the
closing speed times the step. Steps are therefore short only where a collision is possible.
"""

import math

from numpy.typing import NDArray

from sensorimotor.assets.hand import FINGER, PROXIMAL_RADIUS, THUMB
from sensorimotor.core.jit import Record, formula, kernel
from sensorimotor.physics import hand, planar, two_link
from sensorimotor.physics.shapes import from_cylinder
from sensorimotor.physics.spatial import (
    Vector3,
    between,
    cross,
    dot,
    length,
    minus,
    plus,
    rotated,
    seen_from,
    triple,
)

MIN_SUBSTEPS = 5
"""The muscles' dampers are integrated explicitly, and a wide-open digit is unstable at 3."""
MAX_SUBSTEPS = 200
MAX_TRAVEL = 0.0003
"""Metres that the hand may move in one step, relative to a solid that it could hit."""
LIGHT_MASS = 0.04
"""Kilograms. Between the tips, the solver converges slowly on a cylinder lighter than a digit."""
_DEFLECTED_FRACTION = 0.25
"""Of a velocity along a surface, that is assumed to turn towards it within a control period."""
_POINTS_PER_LINK = 3
_PALM_RADIUS = 0.055
_CLEARANCE_MARGIN = 0.002


@kernel
def count_substeps(states: NDArray, dt: float, has_scene: bool) -> int:
    """Return the step count for the next `dt` seconds of the one record in `states`.

    With `has_scene`, the world has a user's bodies, which may be anywhere.
    """
    state = states[0]
    speed = _compute_impact_speed(
        state, triple(state.wrist_position), _PALM_RADIUS, 0, 0.0, dt, has_scene
    )
    for index in range(2):
        digit, pose = FINGER if index else THUMB, two_link.pose_at(state.joint_angles[index])
        elbow = planar.plus(digit.base, planar.times(digit.upper.length, pose[0]))
        knuckle = plus(state.wrist_position, hand.from_digit_plane(state, index, digit.base))
        middle = plus(state.wrist_position, hand.from_digit_plane(state, index, elbow))
        tip = hand.tip_motion(state, index)[0]
        for point_index in range(1, 2 * _POINTS_PER_LINK + 1):
            links = point_index / _POINTS_PER_LINK
            point = (
                between(middle, tip, links - 1) if links > 1 else between(knuckle, middle, links)
            )
            speed = max(
                speed,
                _compute_impact_speed(
                    state, point, PROXIMAL_RADIUS, index, links / 2, dt, has_scene
                ),
            )
    if not speed * dt < MAX_SUBSTEPS * MAX_TRAVEL:  # also for NaN
        return MAX_SUBSTEPS
    is_light = state.mass < LIGHT_MASS and (state.touch[0] or state.touch[1])
    return max(math.ceil(speed * dt / MAX_TRAVEL), 3 * MIN_SUBSTEPS if is_light else MIN_SUBSTEPS)


@formula
def _compute_impact_speed(
    state: Record,
    point: Vector3,
    radius: float,
    digit_index: int,
    digit_fraction: float,
    dt: float,
    has_scene: bool,
) -> float:
    """Return the speed at which a sphere on the hand could hit a solid within `dt`, or else 0.

    The sphere is `digit_fraction` of the way from the knuckle (0) to the tip (1).
    """
    offset, rate = minus(point, state.wrist_position), state.set_point_rate
    tip_velocity = hand.tip_motion(state, digit_index)[1]
    velocity = between(
        plus(state.wrist_velocity, cross(state.wrist_spin, offset)), tip_velocity, digit_fraction
    )
    closing = 0.0, -digit_fraction * rate[hand.OPENINGS + digit_index]
    commanded = plus(
        plus(rate[hand.POSITION :], cross(rate[hand.ROTATION :], offset)),
        hand.from_digit_plane(state, digit_index, closing),
    )
    if digit_fraction and state.touch[digit_index]:
        commanded = velocity  # the contact blocks the digit, so its command only changes the force
    radius += _CLEARANCE_MARGIN
    table_speed = _compute_closing_speed(velocity, commanded, triple(state.up))
    table_clearance = state.frame_origin[2] + dot(point, state.up) - radius
    impact_speed = table_speed if table_clearance < table_speed * dt else 0.0
    if has_scene:
        impact_speed = max(length(velocity), length(commanded))

    local_point = seen_from((triple(state.cylinder_position), state.cylinder_turn[:]), point)
    distance, normal = from_cylinder((state.radius, state.radius, state.length / 2), local_point)
    surface_velocity = plus(
        state.cylinder_velocity, cross(state.cylinder_spin, minus(point, state.cylinder_position))
    )
    cylinder_speed = _compute_closing_speed(
        minus(velocity, surface_velocity),
        minus(commanded, surface_velocity),
        rotated(normal, state.cylinder_turn),
    )
    return max(impact_speed, cylinder_speed if distance - radius < cylinder_speed * dt else 0.0)


@formula
def _compute_closing_speed(velocity: Vector3, commanded: Vector3, normal: Vector3) -> float:
    """Return the greater speed against a surface's outward `normal`, of two relative velocities."""
    deflected = _DEFLECTED_FRACTION * max(length(velocity), length(commanded))
    return max(-dot(velocity, normal), -dot(commanded, normal), deflected)
