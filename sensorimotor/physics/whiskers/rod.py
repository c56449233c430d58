"""The mechanics of a pack of whiskers: one implicit step, by Newton's method.

A whisker is a chain of rigid segments with point masses at its nodes and a damped spring in each
ball joint, so it cannot stretch. Each Newton iteration is two sweeps, as in Featherstone's
articulated-body algorithm. From the tip inwards, the load of all that lies beyond a joint is
reduced to a linear function of how the joint moves. From the base outwards, the movements follow.
"""

import math
from typing import Any

from sensorimotor.core.jit import formula
from sensorimotor.core.lanes import Lanes, every_lane, larger, read, write
from sensorimotor.physics.matrices import (
    Matrix,
    added,
    all_solved,
    applied,
    cross_after,
    cross_before,
    factorised,
    outer,
    plus_cross,
    plus_diagonal,
    product,
    solved,
    subtracted,
)
from sensorimotor.physics.spatial import (
    Pose,
    Quaternion,
    Vector3,
    composed,
    cross,
    dot,
    inverse,
    length,
    minus,
    plus,
    plus_times,
    rotated,
    times,
)
from sensorimotor.physics.whiskers.packs import HISTORY, Pack
from sensorimotor.physics.whiskers.whisker import POISSONS_RATIO

type Load = Any
"""A load about a point, and how it falls as the segment there turns and as the point shifts.

Four matrices: moment by turn, moment by shift, force by turn and force by shift. Then three
vectors: the moment, the force, and the force without this step's changes in contact, which
stiffens or buckles the rod. A hard contact's own force swings too wildly between iterations.
"""

_TWIST_SOFTENING = 1 / (1 + POISSONS_RATIO) - 1
"""GJ / EI of a round rod, less one."""


@formula
def rate_weights(step: float, last_step: float, step_before: float) -> tuple[float, Vector3]:
    """The weights on a new value and on the last three, that give its rate of change.

    Park's (1975) method is the mean of the second- and third-order backward differences. It damps
    what is too fast for the step, and leaves the rest with half the lag of the second-order one.
    """
    a, b, c = step, step + last_step, step + last_step + step_before
    first = -b / (a * (b - a)) * (1 + c / (c - a)) / 2
    second = a / (b * (b - a)) * (1 + c / (c - b)) / 2
    third = -a * b / (c * (c - a) * (c - b)) / 2
    return -(first + second + third), (first, second, third)


@formula
def predict(pack: Pack, step: float) -> float:
    """Guess that each joint goes on bending as it was. Returns the weight on new values."""
    status, newest = pack.status, int(pack.status.newest)
    rate, weights = rate_weights(step, status.last_step, status.step_before)
    now, last = pack.past[newest], pack.past[(newest + 1) % HISTORY]
    before = pack.past[(newest + 2) % HISTORY]
    for node in range(len(pack.nodes)):
        work, a, b, c = pack.work[node], now[node], last[node], before[node]
        positions = read(a.position), read(b.position), read(c.position)
        velocities = read(a.velocity), read(b.velocity), read(c.velocity)
        bends = read(a.bend), read(b.bend), read(c.bend)
        write(work.velocity_lag, applied(positions, weights))
        write(work.acceleration_lag, applied(velocities, weights))
        write(work.bend_lag, applied(bends, weights))
        write(work.bend, bends[0])
        write(work.bend_change, minus(bends[0], bends[1]))
    return rate


@formula
def _turn_of(bend: Vector3) -> Quaternion:
    """A bend's length is 2 tan(angle / 2), so a joint cannot fold shut (Bergou et al. 2008)."""
    scale = 1 / math.sqrt(4 + dot(bend, bend))
    x, y, z = times(scale, bend)
    return x, y, z, 2 * scale


@formula
def bend_further(pack: Pack, base: Pose, share: Lanes) -> None:
    """Apply a share of each joint's `bend_change`, and find where the nodes then are."""
    position, turn = base
    for node in range(len(pack.nodes)):
        work = pack.work[node]
        write(work.position, position)
        write(work.turn, turn)
        bend = plus_times(read(work.bend), share, read(work.bend_change))
        turn = composed(turn, _turn_of(bend))
        chord = rotated(read(pack.nodes[node].chord), turn)
        position = plus(position, chord)
        write(work.bend, bend)
        write(work.chord, chord)


@formula
def moved_inwards(load: Load, lever: Vector3) -> Load:
    """A load at the end of a rigid lever, as a load about its start."""
    moment_by_turn, moment_by_shift, force_by_turn, force_by_shift, (moment, force, steady) = load
    force_by_turn = subtracted(force_by_turn, cross_before(force_by_shift, lever))
    moment_by_turn = subtracted(
        added(moment_by_turn, cross_after(lever, force_by_turn)),
        cross_before(plus_cross(moment_by_shift, steady), lever),
    )
    moment_by_shift = added(moment_by_shift, cross_after(lever, force_by_shift))
    vectors = plus(moment, cross(lever, force)), force, steady
    return moment_by_turn, moment_by_shift, force_by_turn, force_by_shift, vectors


@formula
def _with_inertia(load: Load, pack: Pack, node: int, rate: float) -> Load:
    work, mass = pack.work[node], read(pack.nodes[node].mass)
    velocity = plus_times(read(work.velocity_lag), rate, read(work.position))
    acceleration = plus_times(read(work.acceleration_lag), rate, velocity)
    moment, force, steady = load[4]
    inertial = times(-mass, acceleration)
    vectors = moment, plus(force, inertial), plus(steady, inertial)
    return load[0], load[1], load[2], plus_diagonal(load[3], mass * (rate * rate)), vectors


@formula
def _spring(pack: Pack, node: int, rate: float) -> tuple[Vector3, Matrix]:
    """The torque in a joint, and its stiffness over the step. Damping is in proportion to both."""
    work, fixed = pack.work[node], pack.nodes[node]
    stiffness, relaxation = read(fixed.stiffness), read(pack.rod.relaxation_time)
    firmness = 1 + relaxation * rate
    strain = plus_times(times(firmness, read(work.bend)), relaxation, read(work.bend_lag))
    rest_axis, turn = read(fixed.axis), read(work.turn)
    strain = plus_times(strain, _TWIST_SOFTENING * dot(rest_axis, strain), rest_axis)
    axis, bend, bending = (
        rotated(rest_axis, turn),
        rotated(read(work.bend), turn),
        stiffness * firmness,
    )
    matrix = added(
        outer(times(_TWIST_SOFTENING * bending, axis), axis), outer(times(bending / 4, bend), bend)
    )
    matrix = plus_cross(plus_diagonal(matrix, bending), times(bending * -0.5, bend))
    return rotated(times(stiffness, strain), turn), matrix


@formula
def _through_joint(load: Load, pack: Pack, node: int, rate: float) -> Load:
    """Balance a joint against a load, and return what the segment before it then feels."""
    moment_by_turn, moment_by_shift, force_by_turn, force_by_shift, (moment, force, steady) = load
    torque, spring = _spring(pack, node, rate)
    carried = plus_cross(spring, torque)
    factors = factorised(added(moment_by_turn, spring))
    own_turn = solved(factors, minus(moment, torque))
    turn_gain, shift_gain = all_solved(factors, carried), all_solved(factors, moment_by_shift)
    work = pack.work[node]
    write(work.own_turn, own_turn)
    write(work.turn_gain, turn_gain)
    write(work.shift_gain, shift_gain)
    moment = plus(torque, applied(spring, own_turn))
    return (
        subtracted(carried, product(spring, turn_gain)),
        product(spring, shift_gain),
        product(force_by_turn, turn_gain),
        subtracted(force_by_shift, product(force_by_turn, shift_gain)),
        (moment, minus(force, applied(force_by_turn, own_turn)), steady),
    )


@formula
def sweep_inwards(pack: Pack, rate: float) -> tuple[Vector3, Vector3]:
    """Returns the moment and the force that the whiskers will put on their bases."""
    zero = every_lane(0.0)
    nothing = ((zero, zero, zero), (zero, zero, zero), (zero, zero, zero))
    load = nothing, nothing, nothing, nothing, nothing
    for node in range(len(pack.nodes) - 2, -1, -1):
        work = pack.work[node]
        load = moved_inwards(_with_inertia(load, pack, node + 1, rate), read(work.chord))
        if work.is_touched[0]:
            a, b, c, d, e = read(work.load)
            load = (
                added(load[0], a), added(load[1], b), added(load[2], c), added(load[3], d),
                added(load[4], e),
            )  # fmt: skip
        load = _through_joint(load, pack, node, rate)
    moment, force, _ = _with_inertia(load, pack, 0, rate)[4]
    return moment, force


@formula
def sweep_outwards(pack: Pack) -> Lanes:
    """Find each node's `shift` and `bend_change`. Returns the square of the largest turn."""
    largest = zero = every_lane(0.0)
    turn = shift = zero, zero, zero
    for node in range(len(pack.nodes) - 1):
        work, turn_before = pack.work[node], turn
        write(work.shift, shift)
        turn = plus(read(work.own_turn), applied(read(work.turn_gain), turn))
        turn = minus(turn, applied(read(work.shift_gain), shift))
        change = rotated(minus(turn, turn_before), inverse(read(work.turn)))
        write(work.bend_change, _as_change_of(read(work.bend), change))
        shift = plus(shift, cross(turn, read(work.chord)))
        largest = larger(largest, dot(turn, turn))
    tip = pack.work[len(pack.nodes) - 1]
    write(tip.shift, shift)
    write(tip.bend_change, 0.0)
    return largest


@formula
def _as_change_of(bend: Vector3, turn: Vector3) -> Vector3:
    """How a bend changes when the segment beyond its joint turns a little further."""
    return plus_times(plus_times(turn, -0.5, cross(bend, turn)), dot(bend, turn) / 4, bend)


@formula
def measure_travel(pack: Pack, of_surfaces: float) -> None:
    """How much nearer to a surface each segment may have come since the start of the step."""
    now = pack.past[int(pack.status.newest)]
    inner = length(minus(read(pack.work[0].position), read(now[0].position)))
    for node in range(1, len(pack.nodes)):
        outer_end = length(minus(read(pack.work[node].position), read(now[node].position)))
        write(pack.work[node - 1].travel, larger(inner, outer_end) + of_surfaces)
        inner = outer_end


@formula
def remember(pack: Pack, step: float, rate: float) -> None:
    """Make the solved step the present."""
    status = pack.status
    status.newest = (int(status.newest) + HISTORY - 1) % HISTORY
    status.last_step, status.step_before = step, status.last_step
    for node in range(len(pack.nodes)):
        work, now = pack.work[node], pack.past[int(status.newest), node]
        write(now.position, read(work.position))
        write(now.velocity, plus_times(read(work.velocity_lag), rate, read(work.position)))
        write(now.bend, read(work.bend))


@formula
def rest(pack: Pack, base: Pose) -> None:
    """Put the whiskers in their rest shape, as if they had always been there."""
    position, turn = base
    for node in range(len(pack.nodes)):
        for row in range(HISTORY):
            write(pack.past[row, node].position, position)
            write(pack.past[row, node].velocity, 0.0)
            write(pack.past[row, node].bend, 0.0)
        position = plus(position, rotated(read(pack.nodes[node].chord), turn))
    status = pack.status
    status.newest = status.touches = 0
    status.last_step = status.step_before = pack.rod.longest_step
    write(status.moment, 0.0)
    write(status.force, 0.0)
