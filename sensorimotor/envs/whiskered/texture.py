"""`WhiskerTexture`: what is this surface, and how far away is it?"""

import math
from typing import Annotated, Any

import numpy as np
from pydantic import Field

from sensorimotor.assets.whiskered_robot import HEAD_CENTRE, HEAD_RADIUS
from sensorimotor.core.draws import subkey, uniform
from sensorimotor.core.jit import Record, formula
from sensorimotor.core.settings import Settings, check_choice
from sensorimotor.envs.quantities import Quantity, Sensor
from sensorimotor.envs.task import Outcome
from sensorimotor.envs.whiskered import parked
from sensorimotor.envs.whiskered.parked import REPORT, SUCCESS_BONUS
from sensorimotor.physics.bullet import Camera
from sensorimotor.physics.shapes import Kind
from sensorimotor.physics.spatial import composed, placed, rotated, store, yaw
from sensorimotor.physics.texture import Profile, draw_texture
from sensorimotor.physics.whiskers.embedded import Embedding
from sensorimotor.physics.whiskers.presets import whisker_preset

WHISK_RANGE = math.radians(60)
"""The angle that an action of 1 asks for."""
TIME_COST = 0.1
"""For each second."""
_WHISKERS = Embedding(whisker_preset("robot"))
_COUNT = len(_WHISKERS.preset.whiskers)
_MOST_CLASSES = 12

Distance = Annotated[float, Field(ge=HEAD_RADIUS + 0.015, le=0.3)]


class TextureConditions(Settings):
    texture: int | None = Field(None, ge=0)
    """Which of the `textures` the surface has, from 0. By default any."""
    distance: int | None = Field(None, ge=0)
    """Which of the `distances` it stands at, from 0. By default any."""
    labelled: bool = True
    """Whether the right answer is shown once one has been given."""


class TextureSettings(TextureConditions, parked.ParkedSettings):
    textures: tuple[Profile, ...] = Field(
        ((0.002, 0.0, 0.7), (0.001, 0.0002, 0.7), (0.004, 0.0015, 0.7)),
        min_length=2,
        max_length=_MOST_CLASSES,
    )
    """The period and amplitude in metres, and the roughness, of each kind of surface."""
    distances: tuple[Distance, ...] = Field(
        (0.08, 0.095, 0.11), min_length=1, max_length=_MOST_CLASSES
    )
    """Metres from the centre of the head."""
    distance_spread: float = Field(0.003, ge=0, le=0.01)
    """A surface is up to this many metres nearer or further."""
    slant_spread: float = Field(0.05, ge=0, le=0.2)
    """It is turned by up to this many radians."""
    surface_speed: float = Field(0.03, ge=0, le=0.5)
    """How fast the surface slides to the right, in m/s, so that each whisk meets a new patch."""
    time_limit: float = Field(4.0, gt=0, le=60)
    """Seconds after which a trial is truncated."""


@formula
def _wall_size(settings: Record) -> tuple[float, float, float]:
    """Half of its width, thickness and height."""
    return 0.3 + settings.surface_speed * settings.time_limit / 2, 0.01, 0.15


class TextureWorld(parked.ParkedWorld):
    camera = Camera(target=(0.15, 0, 0.11), distance=0.55, yaw=-70, pitch=-58)
    whiskers = _WHISKERS

    def build(self) -> None:
        super().build()
        self.obstacles.append(
            self.add_solid("box", (0.85, 0.68, 0.42, 1), halfExtents=_wall_size(self.settings))
        )


class WhiskerTexture(parked.ParkedTask):
    """Whisk a surface that stands ahead, and name its texture and distance (Sullivan et al. 2012).

    The first 18 actions are the whiskers' angles, as fractions of 60 degrees. The next one answers
    when it is above 0.5. The last two are the texture and the distance: [-1, 1] is divided equally.
    """

    Settings = TextureSettings
    Conditions = TextureConditions
    world = TextureWorld
    whiskers = _WHISKERS
    members_per_core = 2

    dt = 0.002
    action_size = _COUNT + 3
    state_shapes = {  # noqa: RUF012
        **parked.state_shapes(_WHISKERS, obstacles=1),
        "label": (2,),
        "touch_count": (),
    }
    solver_shapes = _WHISKERS.solver_shapes
    measures = (
        Quantity("duration", "s", "of the trial"),
        Quantity("texture_answer", "", "the texture that was named"),
        Quantity("distance_answer", "", "the distance that was named"),
        Quantity("contact_moment", "N m", "the mean bending moment of whiskers in contact"),
    )
    drawn = ("texture", "distance")
    reasons = ("no answer", "wrong texture", "wrong distance", "both wrong")

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.chance = 1 / (len(self.settings.textures) * len(self.settings.distances))

    def sensors(self) -> list[Sensor]:
        meaning = "about y and z, for each whisker in turn"
        return [
            self.moment_sensor("moments", meaning, 0.2, self.settings.moment_noise),
            Sensor("whisker_angles", "rad", "positive forwards", -2.5, 2.5),
            Sensor(
                "label",
                "",
                "the texture and the distance, once answered; else -1",
                -1,
                _MOST_CLASSES,
            ),
            Sensor("time", "s", "since the trial began", 0, 60),
        ]

    def instructions(self) -> dict[str, Any]:
        return {"textures": len(self.settings.textures), "distances": len(self.settings.distances)}

    def constants(self) -> dict[str, Any]:
        classes = {
            name: np.array(getattr(self.settings, name)) for name in ("textures", "distances")
        }
        return super().constants() | classes

    def encode(self, conditions: TextureConditions) -> dict[str, Any]:
        check_choice("texture", conditions.texture, len(self.settings.textures), "textures")
        check_choice("distance", conditions.distance, len(self.settings.distances), "distances")
        return super().encode(conditions)

    @staticmethod
    @formula
    def begin(state: Record, settings: Record, key: int) -> None:
        if math.isnan(state.texture):
            state.texture = math.floor(uniform(key, 0) * len(settings.textures))
        if math.isnan(state.distance):
            state.distance = math.floor(uniform(key, 1) * len(settings.distances))
        gap = settings.distances[int(state.distance)]
        gap += settings.distance_spread * (2 * uniform(key, 2) - 1)
        facing = HEAD_CENTRE, yaw(settings.slant_spread * (2 * uniform(key, 3) - 1))
        size, travel = _wall_size(settings), settings.surface_speed * settings.time_limit
        centre = placed(facing, (gap + size[1], travel / 2, size[2] - HEAD_CENTRE[2]))
        store(state.obstacle_velocity, rotated((0.0, -settings.surface_speed, 0.0), facing[1]))
        pose = centre, composed(facing[1], yaw(math.pi / 2))
        wall = parked.add_shape(state, 0, Kind.BOX, size, pose)
        draw_texture(wall.texture, settings.textures[int(state.texture)], subkey(key, 4))
        state.label[0] = state.label[1] = -1
        state.texture_answer = state.distance_answer = math.nan
        parked.park(state, settings, 0.0)

    @staticmethod
    @formula
    def actuate(state: Record, settings: Record) -> None:
        for whisker in range(_COUNT):
            state.whisker_targets[whisker] = WHISK_RANGE * state.command[whisker]

    @staticmethod
    @formula
    def judge(state: Record, settings: Record) -> tuple[float, Outcome]:
        for i in range(_COUNT):
            state.touch_count += state.touching[i]
            state.contact_moment += state.touching[i] * math.hypot(
                state.moments[i, 0], state.moments[i, 1]
            )
        cost = TIME_COST * settings.dt
        if state.command[_COUNT] <= REPORT:
            return -cost, Outcome.RUNNING
        state.texture_answer = _choice(state.command[_COUNT + 1], len(settings.textures))
        state.distance_answer = _choice(state.command[_COUNT + 2], len(settings.distances))
        if state.labelled:
            state.label[0], state.label[1] = state.texture, state.distance
        state.reason = (state.texture_answer != state.texture) + 2 * (
            state.distance_answer != state.distance
        )
        if state.reason:
            return -cost, Outcome.FAILURE
        return SUCCESS_BONUS - cost, Outcome.SUCCESS

    @staticmethod
    @formula
    def measure(state: Record, settings: Record) -> None:
        state.duration = state.time
        state.contact_moment /= state.touch_count


@formula
def _choice(action: float, count: int) -> int:
    return min(max(math.floor((action + 1) / 2 * count), 0), count - 1)


def action_for(choice: Any, count: int) -> Any:
    """The action that names one of `count` classes."""
    return (2 * choice + 1) / count - 1
