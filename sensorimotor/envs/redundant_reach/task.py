"""`RedundantReach`: bring the tip of a many-jointed arm to a target, whatever is in the way."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from sensorimotor.assets.redundant_arm import JOINT_VISCOSITY, TOP_SPEED, links
from sensorimotor.core.draws import uniform
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import check_choice
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.redundant_reach.settings import PATHS, RedundantConditions, RedundantSettings
from sensorimotor.envs.redundant_reach.world import RedundantWorld
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.physics.chain import find_levers, jacobian_column, off_centre
from sensorimotor.physics.planar import (
    Vector,
    cross,
    dot,
    heading,
    leftwards,
    length,
    minus,
    plus,
    rotated,
    store,
    times,
)

SUCCESS_BONUS = 1.0
DISTANCE_COST = 2.0
"""For each metre and second that the tip spends away from the target."""
PUSH_TIME = 0.1
NEAREST, FURTHEST = 0.1, 0.5
DRAWN_RANGE = 0.8
"""The share of each joint's range that postures are drawn from."""
_MOST_DRAWS = 200
_SQUARE = 1 + PATHS.index("square")
_SEEN_LIMIT = 6.0


class RedundantReach(Task):
    """A planar arm reaches or traces, after Guenther & Micci Barreca 1997.

    The action is each joint's speed, as a fraction of 3 rad/s. A joint stops at the ends of its
    range.
    """

    Settings = RedundantSettings
    Conditions = RedundantConditions
    world = RedundantWorld
    jit = True
    worlds_per_core = 8

    dt = 0.02
    truths = (
        Quantity("tip_position", "m", "from the shoulder"),
        Quantity("target_position", "m", "from the shoulder"),
        Quantity("joint_angles", "rad", "from the shoulder outwards"),
    )
    measures = (
        Quantity("endpoint_error", "m", "the tip's last distance from the target"),
        Quantity("path_error", "m", "in a reach, its greatest distance from the straight line"),
        Quantity("tracing_error", "m", "on a path, its mean distance from the target"),
        Quantity("duration", "s", "of the trial, with the hold"),
        Quantity("joint_rotation", "rad", "the length of the path in joint space"),
        Quantity("discomfort", "", "the last posture's RMS distance from mid-range; 1 at the ends"),
        Quantity("final_speed", "rad/s", "the length of the last joint velocity"),
    )
    paths = ("tip_position",)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.action_size = joints = self.settings.joints
        self._links = links(joints)
        self.state_shapes = {
            **dict.fromkeys(["joint_angles", "joint_velocities"], (joints,)),
            **dict.fromkeys(["tip_position", "target_position", "origin", "aim"], (2,)),
            **dict.fromkeys(["tip", "target", "target_velocity"], (2,)),
            **dict.fromkeys(["distance", "time_pushed", "time_held"], ()),
            "levers": (joints, 2),
        }

    def sensors(self) -> list[Sensor]:
        settings, limits = self.settings, (-_SEEN_LIMIT, _SEEN_LIMIT)
        seen = settings.vision_noise, settings.vision_delay
        felt = settings.proprioception_noise, settings.proprioception_delay
        return [
            Sensor("target", "m", "as seen, from the shoulder", *limits),
            Sensor("target_velocity", "m/s", "as seen; zero but on a path", -10, 10),
            Sensor("tip", "m", "as seen; only noise while hidden", *limits, *seen),
            Sensor("tip_visible", "", "1 if the tip is seen", 0, 1),
            Sensor("joint_angles", "rad", "from the shoulder outwards", -2.5, 3.5, *felt),
        ]

    def instructions(self) -> dict[str, Any]:
        return {
            "lowest": [link.lowest_angle for link in self._links],
            "highest": [link.highest_angle for link in self._links],
            "top_speed": TOP_SPEED,
        }

    def constants(self) -> dict[str, Any]:
        return self.instructions() | {"lengths": [link.length for link in self._links]}

    def conditions(self, options: Mapping[str, Any]) -> RedundantConditions:
        # A trial's own target replaces the settings' path, and its own path their target.
        aims = {"target": None, "path": None} if {"target", "path"} & set(options) else {}
        return super().conditions({**aims, **options})

    def encode(self, conditions: RedundantConditions) -> dict[str, Any]:
        clamped, release = conditions.clamped_joint, conditions.release_time
        check_choice("clamped_joint", clamped, len(self._links), "joints")
        if conditions.target and conditions.path:
            raise InputError("give a target or a path, not both")
        return {
            "joint_angles": self._start(conditions),
            "target_position": conditions.target or (math.nan, math.nan),
            "path": 1 + PATHS.index(conditions.path) if conditions.path else 0,
            "clamped_joint": -1 if clamped is None else clamped,
            "release_time": math.inf if release is None else release,
            "view_turn": heading(conditions.rotation),
            "tip_visible": conditions.vision == "full",
            **conditions.model_dump(include={"path_size", "lap_time", "tool", "shift", "push"}),
        }

    def _start(self, conditions: RedundantConditions) -> Any:
        ranges = np.array([(link.lowest_angle, link.highest_angle) for link in self._links])
        if (start := conditions.start) is None:
            return ranges.mean(axis=1) if conditions.path else np.full(len(ranges), math.nan)
        if len(start) != len(ranges):
            raise InputError(f"start has {len(start)} angles, and the arm has {len(ranges)} joints")
        for joint, (angle, (lowest, highest)) in enumerate(zip(start, ranges, strict=True)):
            if not lowest - 1e-6 <= angle <= highest + 1e-6:
                raise InputError(
                    f"start: joint {joint} cannot be at {angle:.3f} rad; "
                    f"its range is {lowest:.3f} to {highest:.3f}"
                )
        return start

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.joint_angles[0]):
            _draw_posture(state.joint_angles, settings, key, 0)
        tip = find_levers(state.levers, settings.lengths, state.joint_angles, state.tool)
        store(state.origin, tip)
        if math.isnan(state.target_position[0]) and not state.path:
            _draw_target(state, settings, key)
        reach = minus(state.target_position, tip)
        state.distance = length(reach)
        store(state.aim, times(1 / max(state.distance, 1e-9), reach))

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        is_pushed = _is_halfway(state) and state.time_pushed < PUSH_TIME - settings.dt / 2
        state.time_pushed += settings.dt * is_pushed
        for joint in range(len(state.command)):
            speed, angle = TOP_SPEED * state.command[joint], state.joint_angles[joint]
            if is_pushed:
                speed += dot(jacobian_column(state.levers, joint), state.push) / JOINT_VISCOSITY
            if joint == state.clamped_joint and state.time < state.release_time:
                speed = 0.0
            slowest = (settings.lowest[joint] - angle) / settings.dt
            fastest = (settings.highest[joint] - angle) / settings.dt
            state.joint_velocities[joint] = min(max(speed, slowest), fastest)

    @staticmethod
    @formula
    def simulate(state: Record, settings: Record, duration: float) -> None:
        for joint in range(len(state.joint_angles)):
            state.joint_angles[joint] += duration * state.joint_velocities[joint]

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        tip = find_levers(state.levers, settings.lengths, state.joint_angles, state.tool)
        store(state.tip_position, tip)
        if state.path:
            offset, velocity = _along_path(state.path == _SQUARE, state.time / state.lap_time)
            store(state.target_position, plus(state.origin, times(state.path_size, offset)))
            velocity = times(state.path_size / state.lap_time, velocity)
            store(state.target_velocity, rotated(velocity, state.view_turn))
        store(state.target, _as_seen(state, state.target_position))
        store(state.tip, times(state.tip_visible, _as_seen(state, tip)))

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        _accumulate_measures(state, settings.dt)
        cost = settings.dt * DISTANCE_COST * state.endpoint_error
        reward = 0.0 if settings.sparse_reward else -cost
        if state.path:
            if state.time < (settings.max_steps - 0.5) * settings.dt:
                return reward, Outcome.RUNNING
            if state.tracing_error / state.time > settings.target_radius:
                return reward, Outcome.FAILURE
        else:
            is_there = state.endpoint_error <= settings.target_radius
            state.time_held = state.time_held + settings.dt if is_there else 0.0
            if state.time_held < max(settings.hold_time, settings.dt) - settings.dt / 2:
                return reward, Outcome.RUNNING
        return reward + SUCCESS_BONUS, Outcome.SUCCESS

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        state.duration = state.time
        state.tracing_error = state.tracing_error / state.time if state.path else math.nan
        state.path_error = math.nan if state.path else state.path_error
        total = 0.0
        for joint, angle in enumerate(state.joint_angles):
            total += off_centre(angle, settings.lowest[joint], settings.highest[joint]) ** 2
        state.discomfort = math.sqrt(total / len(state.joint_angles))


@formula
def _draw_posture(angles: Any, settings: Record, key: int, draw: int) -> None:
    for joint in range(len(angles)):
        share = 0.5 + DRAWN_RANGE * (uniform(key, draw * len(angles) + joint) - 0.5)
        lowest, highest = settings.lowest[joint], settings.highest[joint]
        angles[joint] = lowest + share * (highest - lowest)


@formula
def _draw_target(state: Record, settings: Record, key: int) -> None:
    """The tip in some other posture that the clamp allows, so that it can surely be reached."""
    posture = state.joint_velocities  # free until the first step
    for draw in range(1, _MOST_DRAWS):
        _draw_posture(posture, settings, key, draw)
        if state.clamped_joint >= 0:
            posture[int(state.clamped_joint)] = state.joint_angles[int(state.clamped_joint)]
        target = find_levers(state.levers, settings.lengths, posture, state.tool)
        store(state.target_position, target)
        if NEAREST <= length(minus(target, state.origin)) <= FURTHEST:
            break
    posture[:] = 0.0


@formula
def _along_path(is_square: bool, laps: float) -> tuple[Vector, Vector]:
    """The offset from the middle of a unit shape's far side, and its rate of change in a lap."""
    if is_square:
        side = math.floor(4 * laps + 0.5)
        outwards = heading(math.pi / 2 * (side + 1))
        along = times(4 * laps - side, leftwards(outwards))
        return plus(times(0.5, minus(outwards, (0, 1))), along), times(4, leftwards(outwards))
    outwards = heading(math.tau * laps + math.pi / 2)
    return times(0.5, minus(outwards, (0, 1))), times(math.pi, leftwards(outwards))


@formula
def _as_seen(state: Record, point: Vector) -> Vector:
    return plus(rotated(point, state.view_turn), state.shift)


@formula
def _is_halfway(state: Record) -> bool:
    if state.path:
        return state.time >= state.lap_time / 2
    return state.time_pushed > 0 or (state.time > 0 and state.endpoint_error <= state.distance / 2)


@formula
def _accumulate_measures(state: Record, dt: float) -> None:
    state.endpoint_error = length(minus(state.tip_position, state.target_position))
    state.tracing_error += dt * state.endpoint_error
    aside = abs(cross(state.aim, minus(state.tip_position, state.origin)))
    state.path_error = max(state.path_error, aside)
    total = 0.0
    for speed in state.joint_velocities:
        total += speed * speed
    state.final_speed = math.sqrt(total)
    state.joint_rotation += dt * state.final_speed
