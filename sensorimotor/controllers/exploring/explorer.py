"""What the arena's controllers share: whisking, feeling, steering and keeping track of the pose."""

import math
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from sensorimotor.assets.whiskered_robot import MAX_HEAD_ANGLE, WHEEL_TRACK
from sensorimotor.controllers.compiled import CompiledController
from sensorimotor.controllers.exploring import steering, touch
from sensorimotor.controllers.exploring.particle_filter import TactileSlam
from sensorimotor.controllers.exploring.steering import Gait
from sensorimotor.core.draws import trial_key
from sensorimotor.core.errors import InputError
from sensorimotor.core.jit import Record, kernel
from sensorimotor.core.seeds import Stream
from sensorimotor.core.settings import Settings
from sensorimotor.envs.whiskered.arena.body import TOP_SPEED, TOP_TURN_RATE, WHISK_RANGE
from sensorimotor.envs.whiskered.arena.task import WhiskerArena
from sensorimotor.physics import spatial
from sensorimotor.physics.wheels import head_pose

WHISK_STEPS = 50
_REARMOST, _FOREMOST = math.radians(-25), math.radians(50)
_HISTORY = 101
"""Steps of the body's senses, which is enough for the longest delay of touch."""


class ExplorerSettings(Settings):
    speed: float = Field(0.22, ge=0.05, le=TOP_SPEED)
    """In the open, in m/s. Near a surface it falls to about half."""
    particles: int = Field(200, ge=1, le=10_000)
    """Of the filter that keeps track of the pose."""


class Outing:
    """One subject's trial. It thinks once a whisk, and its places are in the map's frame."""

    def __init__(self, mind: Record, slam: TactileSlam, settings: Any, seed: int) -> None:
        self.mind, self.slam, self.settings = mind, slam, settings
        self.generator = np.random.default_rng(seed)
        self.diary: dict[str, list[Any]] = {}
        self.time = self.whisk_time = 0.0
        mind.gaze_at[:], mind.side = math.nan, self.generator.choice((-1, 1))
        self._start: NDArray | None = None

    def end_whisk(self, odometry: NDArray, time: float) -> None:
        mind, self.odometry = self.mind, odometry
        self.time, self.whisk_time = time, time - self.time
        contacts, free = (
            _seen_from(odometry, points[: int(count)])
            for points, count in ((mind.contacts, mind.contact_count), (mind.free, mind.free_count))
        )
        mind.contact_count = mind.free_count = 0
        self.pose = self.slam.update(odometry, contacts, free)
        self._start = self.pose if self._start is None else self._start
        self.think(contacts)
        self.note(pose=self.pose, odometry=odometry, covariance=self.slam.covariance)
        self.note(is_lost=self.slam.is_lost, bumps=mind.bumps)

    def think(self, contacts: NDArray) -> None:
        """Choose the gait for the next whisk. `contacts` are in the robot's frame."""
        raise NotImplementedError

    def note(self, **entries: Any) -> None:
        for name, entry in entries.items():
            self.diary.setdefault(name, []).append(entry)

    def ahead_of_start(self, distance: float) -> NDArray:
        return _placed(self._start, np.array([distance, 0]))

    def distance_to(self, place: NDArray) -> float:
        return math.dist(place, self.pose[:2])

    def go_to(self, place: NDArray) -> None:
        self.mind.gait = Gait.GO
        self.mind.goal[:] = _placed(self.odometry, _seen_from(self.pose, place))

    def in_odometry(self, points: NDArray) -> NDArray:
        return _placed(self.odometry, points)

    def in_map(self, points: NDArray) -> NDArray:
        """From the robot's frame."""
        return _placed(self.pose, points)


def _rotation(angle: float) -> NDArray:
    return np.array([[math.cos(angle), math.sin(angle)], [-math.sin(angle), math.cos(angle)]])


def _placed(pose: Any, points: NDArray) -> NDArray:
    return pose[:2] + points @ _rotation(pose[2])


def _seen_from(pose: NDArray, points: NDArray) -> NDArray:
    return (points - pose[:2]) @ _rotation(-pose[2])


class Explorer(CompiledController):
    """Every trial may have a new layout, so each starts with an empty map."""

    task_name = "WhiskerArena"
    delays = {"touch_delay": "moments", "odometry_delay": "position"}  # noqa: RUF012
    mind_shapes = {**touch.MIND, **steering.MIND, "history": (_HISTORY, 6)}  # noqa: RUF012
    outing: ClassVar[type[Outing]]

    def more_constants(self) -> dict[str, Any]:
        if self.model.dt != WhiskerArena.dt:
            raise InputError(
                f"{type(self).__name__} needs control_period={WhiskerArena.dt} and action_repeat=1"
            )
        return touch.nominal_whiskers()

    def start(self, seeds: NDArray) -> None:
        super().start(seeds)
        self._outings: dict[int, Outing] = {}
        self._trials = np.zeros(len(seeds), int)

    def begin_trial(self, mask: NDArray) -> None:
        super().begin_trial(mask)
        slip, size = (self.model.instructions[name] for name in ("wheel_slip", "wheel_size_error"))
        for subject in np.flatnonzero(mask).tolist():
            self._trials[subject] += 1
            seed = (
                trial_key(self.seeds[subject], self._trials[subject], Stream.CONTROLLER.value)
                % 2**62
            )
            slam = TactileSlam(
                seed,
                particles=self.settings.particles,
                distance_sd=slip + size,
                heading_sd=math.sqrt(2) * slip / WHEEL_TRACK,
                spin_sd=slip / math.sqrt(WHEEL_TRACK),
                veer_sd=math.sqrt(2) * size / WHEEL_TRACK,
            )
            self._outings[subject] = self.outing(self.minds[subject], slam, self.settings, seed)

    def decide(self, actions: NDArray) -> None:
        if not _act(self.active, self.steps, self.sensed, self.minds, self.constants, actions):
            return
        for subject in np.flatnonzero(self.active & (self.steps % WHISK_STEPS == 0)).tolist():
            step = self.steps[subject]
            odometry = self.minds[subject].history[step % _HISTORY, :3].copy()
            self._outings[subject].end_whisk(odometry, step * self.model.dt)

    def beliefs(self) -> dict[str, Any]:
        """The latest trial's diary, with a row for each whisk, and its map's `surfaces`."""
        each = [
            {**outing.diary, "surfaces": outing.slam.surfaces()}
            for outing in self._outings.values()
        ]
        beliefs = {name: np.empty(len(each), object) for name in each[0]}
        for subject, entries in enumerate(each):
            for name, values in entries.items():
                beliefs[name][subject] = np.array(values)
        return beliefs


@kernel
def _act(
    active: NDArray,
    steps: NDArray,
    all_sensed: NDArray,
    minds: NDArray,
    all_constants: NDArray,
    actions: NDArray,
) -> bool:
    """Returns whether anybody has come to the end of a whisk."""
    constants, has_ended = all_constants[0], False
    for subject in range(len(active)):
        if not active[subject]:
            continue
        sensed, mind, step = all_sensed[subject], minds[subject], steps[subject]
        pose = (
            sensed.position[0],
            sensed.position[1],
            math.atan2(sensed.facing[1], sensed.facing[0]),
        )
        body = (*pose, sensed.head_angle, sensed.cheek_angles[0], sensed.cheek_angles[1])
        spatial.store(mind.history[step % _HISTORY], body)
        then = mind.history[max(step - constants.touch_delay, 0) % _HISTORY]
        touch.feel(
            mind, constants, sensed.moments, head_pose(then, then[3]), (then[4], then[5]), step
        )
        speed, turn_rate, gaze = steering.steer(mind, constants, pose, step * constants.dt)
        phase = (1 - math.cos(math.tau * step / WHISK_STEPS)) / 2
        # The first whisk starts from where the whiskers rest.
        rearmost = _REARMOST if step > WHISK_STEPS // 2 else 0.0
        whisk = (rearmost + phase * (_FOREMOST - rearmost)) / WHISK_RANGE
        spatial.store(
            actions[subject],
            (speed / TOP_SPEED, turn_rate / TOP_TURN_RATE, gaze / MAX_HEAD_ANGLE, whisk, whisk),
        )
        has_ended |= step % WHISK_STEPS == 0
    return has_ended
