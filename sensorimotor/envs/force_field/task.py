"""`ForceField`: reach to a target while a robot pushes on the hand."""

import math
from collections.abc import Mapping
from typing import Any

from sensorimotor.core.draws import normal, uniform
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record, by_field, formula
from sensorimotor.envs.force_field.settings import ReachConditions, ReachSettings, joint_twin
from sensorimotor.envs.force_field.world import ManipulandumWorld
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.physics import manipulandum, muscles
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
from sensorimotor.physics.trajectories import minimum_jerk

SUCCESS_BONUS = 1.0
PACE_COST = 50.0
"""For each metre and second that the cursor spends away from a straight, well-timed reach."""
PACE_LOOKAHEAD = 0.2
"""Seconds. An error in velocity costs as much as the distance that it would cover in this time."""
EFFORT_COST = 1.0
_RUNAWAY_JOINT_SPEED = 100.0
_NO_FIELD = ((0.0, 0.0), (0.0, 0.0))


class ForceField(Task):
    """A two-link arm reaches with the handle of a planar robot (Shadmehr & Mussa-Ivaldi 1994).

    The action is the shoulder and elbow torque, as a fraction of 30 N m. The arm's own stiffness
    and viscosity act at once and pull towards the starting posture. With `actuation="muscles"`,
    six muscles take the place of all three.
    """

    Settings = ReachSettings
    Conditions = ReachConditions
    world = ManipulandumWorld
    jit = True

    action_size = 2
    state_shapes: Mapping[str, tuple[int, ...]] = {
        **manipulandum.STATE,
        **dict.fromkeys(["hand_position", "hand_velocity", "field_force", "force"], (2,)),
        **dict.fromkeys(["target", "aim", "cursor_turn", "cursor_position", "cursor"], (2,)),
        **dict.fromkeys(["cursor_visible", "time_seen", "time_held", "key"], ()),
        **dict.fromkeys(["wall_impulse", "ideal_impulse"], ()),
    }
    truths = (
        Quantity("hand_position", "m", "from the shoulder"),
        Quantity("hand_velocity", "m/s", "of the hand"),
        Quantity("field_force", "N", "what the robot's motors render"),
    )
    measures = (
        Quantity("path_error", "m", "the cursor's greatest distance from the line to the target"),
        Quantity("lateral_error", "m", "the same, positive to the left of the line"),
        Quantity("endpoint_error", "m", "the cursor's last distance from the target"),
        Quantity("duration", "s", "of the trial, with the hold"),
        Quantity("peak_speed", "m/s", "of the hand"),
        Quantity("effort", "s", "the integral of the squared command"),
        Quantity(
            "force_compensation",
            "",
            "in a channel, the push on the wall as a share of what would cancel the curl field",
        ),
        Quantity("hand_angle", "rad", "to the left of the target, a quarter of the way out"),
    )
    drawn = ("direction",)
    paths = ("hand_position",)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        if self.settings.actuation == "muscles":
            self.action_size = muscles.COUNT
            self.state_shapes = {**self.state_shapes, **muscles.STATE}

    def sensors(self) -> list[Sensor]:
        settings = self.settings
        seen = settings.vision_noise, settings.vision_delay
        angle_noise, felt_delay = settings.proprioception_noise, settings.proprioception_delay
        force = settings.force_noise, settings.force_delay
        spindles = [
            Sensor("muscle_lengths", "", "over the optimal", 0, 2, angle_noise / 4, felt_delay),
            Sensor("muscle_velocities", "1/s", "of those", -20, 20, 2.5 * angle_noise, felt_delay),
        ]
        return [
            Sensor("start", "m", "the starting point, from the shoulder", -1, 1),
            Sensor("target", "m", "from the start", -0.5, 0.5),
            Sensor("cursor", "m", "from the start; only noise while hidden", -1.6, 1.6, *seen),
            Sensor(
                "cursor_visible", "", "1 while the cursor is seen", 0, 1, 0, settings.vision_delay
            ),
            Sensor("joint_angles", "rad", "shoulder, elbow", -1.5, 3.5, angle_noise, felt_delay),
            Sensor(
                "joint_velocities",
                "rad/s",
                "shoulder, elbow",
                -50,
                50,
                10 * angle_noise,
                felt_delay,
            ),
            Sensor("force", "N", "of the handle on the hand", -500, 500, *force),
            Sensor("cue", "", "the context cue", -1, 1),
            Sensor("time", "s", "since the trial began", 0, 20),
            *(spindles if settings.actuation == "muscles" else ()),
        ]

    def instructions(self) -> dict[str, Any]:
        return {"movement_time": self.settings.movement_time}

    def conditions(self, options: Mapping[str, Any]) -> ReachConditions:
        # A trial's own way of placing the target replaces the settings' other way.
        placed = (
            {"target": None, "direction": None} if {"target", "direction"} & set(options) else {}
        )
        return super().conditions({**placed, **options})

    def encode(self, conditions: ReachConditions) -> dict[str, Any]:
        field, target = conditions.field, conditions.target
        distance = length(target) if target else conditions.distance
        if distance <= self.settings.target_radius:
            raise InputError(f"a target {distance:g} m away is within target_radius of the start")
        direction = math.atan2(target[1], target[0]) if target else conditions.direction
        hand_fields = {
            "curl": manipulandum.curl_matrix(conditions.strength),
            "curl-cw": manipulandum.curl_matrix(conditions.strength),
            "curl-ccw": manipulandum.curl_matrix(-conditions.strength),
            "viscous": conditions.viscosity,
        }
        joint_field = _NO_FIELD
        if field == "joint-viscous":
            joint_field = conditions.joint_viscosity or joint_twin(conditions.viscosity)
        return {
            "hand_field": _NO_FIELD if callable(field) else hand_fields.get(field, _NO_FIELD),
            "joint_field": joint_field,
            "in_channel": field == "channel",
            "strength": conditions.strength,
            "start": conditions.start,
            "direction": math.nan if direction is None else direction,
            "directions": conditions.directions,
            "distance": distance,
            "cursor_turn": heading(conditions.rotation),
            "shift": conditions.shift,
            "clamp": conditions.clamp,
            "always_seen": conditions.vision == "full",
            "glimpsed": conditions.vision == "glimpse",
            "blur": conditions.blur,
            "cue": conditions.cue,
        }

    def needs_bullet(self, conditions: ReachConditions) -> str | None:
        return "a field written in Python" if callable(conditions.field) else None

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.direction):
            turn = uniform(key, 0)
            if state.directions:
                turn = math.floor(turn * state.directions) / state.directions
            state.direction = math.tau * turn
        store(state.aim, heading(state.direction))
        store(state.target, times(state.distance, state.aim))
        store(state.channel_normal, times(state.in_channel, leftwards(state.aim)))
        state.key, state.hand_angle = key >> 11, math.nan
        manipulandum.place_at_rest(state)
        _prepare_muscles(state, settings.dt / settings.substeps)

    @staticmethod
    @formula
    def simulate(state: Record, settings: Record, duration: float) -> None:
        manipulandum.integrate(state, duration)

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        position, velocity = manipulandum.hand_motion(state)
        store(state.hand_position, position)
        store(state.hand_velocity, velocity)
        store(state.force, manipulandum.grip_force(state))
        store(state.field_force, manipulandum.field_force(state))
        reach = minus(position, state.start)
        store(state.cursor_position, _cursor_position(state, reach))
        state.cursor_visible = state.always_seen
        if state.glimpsed and (state.time_seen > 0 or length(reach) >= state.distance / 2):
            state.cursor_visible = state.time_seen < settings.glimpse_time - settings.dt / 2
            state.time_seen += settings.dt
        store(state.cursor, times(state.cursor_visible, state.cursor_position))
        if state.blur and state.cursor_visible:
            key, draw = int(state.key), 2 * round(state.time / settings.dt)
            dot_offset = times(state.blur, (normal(key, draw), normal(key, draw + 1)))
            store(state.cursor, plus(state.cursor, dot_offset))
        _feel_muscles(state)

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        speed = length(state.hand_velocity)
        _accumulate_measures(state, speed, settings.dt)
        off_pace = _off_pace(state, settings.movement_time)
        effort = _effort(state)
        cost = settings.dt * (PACE_COST * off_pace + EFFORT_COST * effort)
        reward = 0.0 if settings.sparse_reward else -cost
        if length(state.joint_velocities) > _RUNAWAY_JOINT_SPEED:
            return reward, Outcome.DIVERGED
        is_resting = (
            state.endpoint_error <= settings.target_radius and speed <= settings.resting_speed
        )
        state.time_held = state.time_held + settings.dt if is_resting else 0.0
        if state.time_held < max(settings.hold_time, settings.dt) - settings.dt / 2:
            return reward, Outcome.RUNNING
        arrival = state.time - state.time_held
        if abs(arrival - settings.movement_time) <= settings.timing_tolerance + 1e-9:
            return reward + SUCCESS_BONUS, Outcome.SUCCESS
        return reward, Outcome.FAILURE

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        state.duration = state.time
        state.path_error = abs(state.lateral_error)
        # The ratio means nothing unless the hand went most of the way along the channel.
        went_far = abs(state.ideal_impulse) > abs(state.strength) * state.distance / 2
        state.force_compensation = math.nan
        if state.in_channel and went_far:
            state.force_compensation = state.wall_impulse / state.ideal_impulse


_prepare_muscles = by_field("activations", muscles.prepare, lambda state, substep: None)
_feel_muscles = by_field("activations", muscles.feel, lambda state: None)
_effort = by_field("activations", muscles.effort, lambda state: dot(state.command, state.command))


@formula
def _cursor_position(state: Record, reach: Vector) -> Vector:
    shown = times(length(reach), state.aim) if state.clamp else reach
    return plus(rotated(shown, state.cursor_turn), state.shift)


@formula
def _off_pace(state: Record, movement_time: float) -> float:
    """How far the cursor is from a straight minimum-jerk reach, in position and in velocity."""
    share, rate, _ = minimum_jerk(state.time, movement_time)
    in_position = minus(state.cursor_position, times(share, state.target))
    in_velocity = minus(rotated(state.hand_velocity, state.cursor_turn), times(rate, state.target))
    return length(in_position) + PACE_LOOKAHEAD * length(in_velocity)


@formula
def _accumulate_measures(state: Record, speed: float, dt: float) -> None:
    lateral = cross(state.aim, state.cursor_position)
    if abs(lateral) > abs(state.lateral_error):
        state.lateral_error = lateral
    state.endpoint_error = length(minus(state.cursor_position, state.target))
    state.peak_speed = max(state.peak_speed, speed)
    state.effort += dt * _effort(state)
    if math.isnan(state.hand_angle):
        reach = minus(state.hand_position, state.start)
        if length(reach) >= state.distance / 4:
            state.hand_angle = math.atan2(cross(state.aim, reach), dot(state.aim, reach))
    # Areas under the wall's force and under the curl field's, both towards the right of the reach.
    state.wall_impulse -= dt * dot(state.field_force, state.channel_normal)
    state.ideal_impulse += dt * state.strength * dot(state.hand_velocity, state.aim)
