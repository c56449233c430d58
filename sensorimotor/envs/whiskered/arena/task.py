"""`WhiskerArena`: a round arena in the dark, with a home cage and objects."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sensorimotor.assets.whiskered_robot import BODY_RADIUS
from sensorimotor.core.draws import normal, subkey
from sensorimotor.core.jit import Record, formula
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome, Task
from sensorimotor.envs.whiskered.arena import body, layout
from sensorimotor.envs.whiskered.arena.body import COUNT, WHISKERS
from sensorimotor.envs.whiskered.arena.layout import MAX_OBJECTS, MOST_NEARBY, NEARBY, WALLS
from sensorimotor.envs.whiskered.arena.layout_files import Plan
from sensorimotor.envs.whiskered.arena.settings import REWARDS, ArenaConditions, ArenaSettings
from sensorimotor.envs.whiskered.arena.world import ArenaWorld
from sensorimotor.physics import planar, wheels
from sensorimotor.physics.floor_plan import OBSTACLE, as_shape, clearance, distance_from
from sensorimotor.physics.scenery import MOUNT, Scenery, move_to, put_at
from sensorimotor.physics.shapes import Kind, describe
from sensorimotor.physics.solids import UNTURNED
from sensorimotor.physics.spatial import store
from sensorimotor.physics.whiskers import embedded

CELL = 0.2
"""Ground is covered a square of this side at a time, by the middle of the robot."""
STUCK_WITHIN, STUCK_FOR = 0.3, 30.0
"""Metres and seconds."""
_CELLS = round(2 * layout.MAX_RADIUS / CELL)
_COVERAGE, _GOAL = REWARDS.index("coverage"), REWARDS.index("goal")
_GROUND = 1
_STRIDE = 0.05
"""How far the head goes before the obstacles near it are listed again."""


class WhiskerArena(Task):
    """The robot explores by touch and odometry, after Gordon et al. 2014 and Pearson et al. 2013.

    The actions are fractions of: 0.3 m/s ahead, 2 rad/s to the left, a head angle of 60 degrees to
    the left, and 60 degrees of protraction for the left cheek's whiskers and for the right's.
    """

    Settings = ArenaSettings
    Conditions = ArenaConditions
    world = ArenaWorld
    jit = True
    revision = 1
    members_per_core = 1
    usual_trials = 1

    action_size = 5
    state_shapes = {  # noqa: RUF012
        **WHISKERS.state_shapes,
        **wheels.STATE,
        **embedded.scenery_shapes(frames=2, shapes=MOST_NEARBY + 1),
        **dict.fromkeys(["counted_travel", "wheel_sizes", "facing", "position", "listed_at"], (2,)),
        **dict.fromkeys(["nearby_count", "odometry_key", "cell_count", "anchored_at"], ()),
        "anchor": (2,),
        "nearby": (MOST_NEARBY, OBSTACLE),
        "odometry": (3,),
        "cheek_angles": (2,),
        "contact_points": (COUNT, 2),
        "visited": (_CELLS, _CELLS),
    }
    solver_shapes = WHISKERS.solver_shapes
    truths = (
        Quantity("pose", "m, m, rad", "x, y and heading, from the arena's centre"),
        Quantity("touching", "", "1 for each whisker that touches something"),
        Quantity("contact_points", "m", "the x and y at which each whisker last touched"),
    )
    measures = (
        Quantity("coverage", "", "the share of the arena's cells that were visited"),
        Quantity("duration", "s", "of the trial"),
        Quantity("distance", "m", "that the robot drove"),
        Quantity("odometry_error", "m", "from the true position, at the end"),
        Quantity("object_contacts", "", "how many times a whisker began to touch an object"),
    )
    drawn = ("layout",)
    reasons: Sequence[str] = ("out of time", "stuck", "never left the cage")
    paths = ("pose",)

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.dt = self.settings.control_period
        self.has_goal = self.settings.reward != "none"
        self.reasons = self.reasons if self.has_goal else ()

    def sensors(self) -> list[Sensor]:
        touch = self.settings.moment_noise, self.settings.touch_delay
        return [
            Sensor("position", "m", "by odometry, which starts at the true pose", -10, 10),
            Sensor("facing", "", "the cosine and the sine of odometry's heading", -1, 1),
            Sensor("head_angle", "rad", "to the left", -1.5, 1.5),
            Sensor("cheek_angles", "rad", "of the left whiskers and the right", -2.5, 2.5),
            Sensor("moments", "N m", "about y and z, for each whisker in turn", -0.5, 0.5, *touch),
        ]

    def instructions(self) -> dict[str, Any]:
        """How far the odometry can be trusted."""
        return {name: getattr(self.settings, name) for name in ("wheel_slip", "wheel_size_error")}

    def constants(self) -> dict[str, Any]:
        return WHISKERS.constants | {"rewarded": REWARDS.index(self.settings.reward)}

    def encode(self, conditions: ArenaConditions) -> dict[str, Any]:
        is_drawn = not isinstance(conditions.layout, dict)
        plan = Plan(**conditions.layout) if isinstance(conditions.layout, dict) else Plan()
        objects, obstacles = plan.objects(), np.zeros((WALLS + MAX_OBJECTS, OBSTACLE))
        obstacles[WALLS : WALLS + len(objects)] = objects
        return {
            "layout": conditions.layout if isinstance(conditions.layout, int) else math.nan,
            "is_drawn": is_drawn,
            "obstacles": obstacles,
            "obstacle_count": WALLS + (conditions.objects if is_drawn else len(objects)),
            "radius": plan.radius,
            "doorway": plan.doorway,
            "start": plan.start_pose,
            "goal": plan.goal or (math.nan, math.nan),
        }

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.layout):
            state.layout = subkey(key, 0) & (2**31 - 1)
        layout.furnish(state)
        store(state.pose, state.start)
        store(state.odometry, state.start)
        state.odometry_key = subkey(key, 1) & (2**53 - 1)
        for wheel in range(2):
            state.wheel_sizes[wheel] = 1 + settings.wheel_size_error * normal(key, 2 + wheel)
        _mark_uncoverable(state)
        frames = embedded.own_scenery(state).frames
        put_at(frames[MOUNT], wheels.head_pose(state.pose, 0.0))
        put_at(frames[_GROUND], ((0.0, 0.0, 0.0), UNTURNED))
        state.listed_at[0] = math.inf
        embedded.rest_at(state, settings, 0.0)

    @staticmethod
    @formula
    def simulate(state: Record, settings: Record, duration: float) -> None:
        frames, shapes, faces = embedded.own_scenery(state)
        if planar.length(planar.minus(frames[MOUNT].end, state.listed_at)) > _STRIDE:
            _list_nearby(state)
        count = int(state.nearby_count)
        wheels.apply_head_impulse(state, frames[MOUNT].impulse, frames[MOUNT].angular_impulse[2])
        wheels.drive(state, body.obey(state, duration), state.nearby[:count], duration)
        move_to(frames[MOUNT], wheels.head_pose(state.pose, state.head_angle))
        embedded.whisk(state, settings, Scenery(frames, shapes[: count + 1], faces), duration)

    @staticmethod
    @formula
    def sense(state: Record, settings: Record) -> None:
        left, right = _counted(state, settings, 0), _counted(state, settings, 1)
        store(state.odometry, wheels.rolled(state.odometry, left, right))
        state.distance += abs(left + right) / 2
        planar.store(state.position, state.odometry)
        planar.store(state.facing, planar.heading(state.odometry[2]))
        planar.store(state.cheek_angles, (state.whisker_angles[0], state.whisker_angles[-1]))
        embedded.note_contact_points(state, settings)

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        objects = state.obstacles[WALLS : int(state.obstacle_count)]
        for whisker in range(COUNT):
            if 0 < state.touch_time[whisker] < settings.dt * 1.001:
                point = state.contact_points[whisker, 0], state.contact_points[whisker, 1]
                state.object_contacts += clearance(objects, point) < 0.002
        if planar.length(planar.minus(state.pose, state.anchor)) > STUCK_WITHIN:
            planar.store(state.anchor, state.pose)
            state.anchored_at = state.time
        gain = _visit(state) / state.cell_count
        state.coverage += gain
        if settings.rewarded == _COVERAGE:
            is_done = state.coverage >= settings.coverage_needed - 1e-9
            return gain / settings.coverage_needed, Outcome.SUCCESS if is_done else Outcome.RUNNING
        if (
            settings.rewarded == _GOAL
            and planar.length(planar.minus(state.pose, state.goal)) < layout.GOAL_RADIUS
        ):
            return 1.0, Outcome.SUCCESS
        return 0.0, Outcome.RUNNING

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        state.duration = state.time
        state.reason = state.time - state.anchored_at > STUCK_FOR if state.coverage else 2
        state.odometry_error = planar.length(planar.minus(state.odometry, state.pose))


@formula
def _counted(state: Record, settings: Record, wheel: int) -> float:
    """How far odometry takes a wheel to have rolled since it last looked."""
    travel = state.wheel_travel[wheel] - state.counted_travel[wheel]
    state.counted_travel[wheel] += travel
    draw = normal(int(state.odometry_key), 2 * round(state.time / settings.dt) + wheel)
    return travel * state.wheel_sizes[wheel] + settings.wheel_slip * math.sqrt(abs(travel)) * draw


@formula
def _mark_uncoverable(state: Record) -> None:
    """Only cells in the arena count, and only if the robot fits at their centres."""
    objects = state.obstacles[WALLS : int(state.obstacle_count)]
    for i in range(_CELLS):
        for j in range(_CELLS):
            centre = CELL * (i + 0.5 - _CELLS / 2), CELL * (j + 0.5 - _CELLS / 2)
            counts = (
                planar.length(centre) < state.radius - BODY_RADIUS
                and clearance(objects, centre) > BODY_RADIUS
            )
            state.visited[i, j] = not counts
            state.cell_count += counts


@formula
def _visit(state: Record) -> bool:
    """Whether the robot is on new ground."""
    i, j = (
        math.floor(state.pose[0] / CELL + _CELLS / 2),
        math.floor(state.pose[1] / CELL + _CELLS / 2),
    )
    if not (0 <= i < _CELLS and 0 <= j < _CELLS) or state.visited[i, j]:
        return False
    state.visited[i, j] = True
    return True


@formula
def _list_nearby(state: Record) -> None:
    """Keep the floor and the obstacles near the head as the whiskers' scenery."""
    frames, shapes, _ = embedded.own_scenery(state)
    planar.store(state.listed_at, frames[MOUNT].end)
    describe(
        shapes[0], Kind.PLANE, (math.inf, math.inf, math.inf), ((0.0, 0.0, 0.0), UNTURNED), _GROUND
    )
    count = 0
    for obstacle in state.obstacles[: int(state.obstacle_count)]:
        if count < MOST_NEARBY and distance_from(obstacle, state.listed_at)[0] < NEARBY:
            store(state.nearby[count], obstacle)
            count += 1
            as_shape(shapes[count], obstacle, _GROUND)
    state.nearby_count = count
    state.clearances[...] = 0
