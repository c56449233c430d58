"""What the single and the vector environment share."""

from dataclasses import replace
from typing import Any

from gymnasium.envs.registration import EnvSpec

from sensorimotor.core.errors import InputError, UnexpectedKeywordError, suggest_name, unknown_name
from sensorimotor.core.registry import load
from sensorimotor.core.settings import check_count
from sensorimotor.envs.batch import Batch
from sensorimotor.envs.task import Task
from sensorimotor.envs.world import Scene

RENDER_MODES = ["rgb_array", "human"]
_READ_ONLY = ("settings", "dt", "engine", "observation_fields", "nominal_model")
_MAX_EPISODE_STEPS = 10**9


class BatchAdapter:
    """Opens a `Batch` from Gymnasium's keywords, and describes it."""

    metadata: dict[str, Any]
    render_mode: str | None
    _read_only_names: frozenset[str] = frozenset()

    def _open(
        self,
        task: Task,
        size: int,
        engine: str | None,
        scene: Scene | None,
        render_mode: str | None,
        workers: int | None,
    ) -> None:
        modes = RENDER_MODES if task.world else []
        if render_mode is not None and render_mode not in modes:
            raise unknown_name("render_mode", render_mode, modes)
        self.render_mode = render_mode
        self.batch = Batch(task, size, engine, scene, render_mode, workers)
        self.nominal_model = self.batch.layout.model
        """What a controller may know of this environment."""
        self.dt = self.nominal_model.dt
        """Seconds in one `step`: the control period times `action_repeat`."""
        self.metadata = {"render_modes": list(modes), "render_fps": max(round(1 / self.dt), 1)}
        self.engine = self.batch.engine.name
        self.settings = task.settings
        self.observation_fields = self.batch.layout.observation_fields
        self._read_only_names = frozenset((*_READ_ONLY, *task.Settings.model_fields))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self._read_only_names:
            raise InputError(
                f"cannot assign {name!r}: settings are fixed when an environment is created; "
                "pass them to gym.make, or pass one trial's conditions to reset(options=...)"
            )
        if name == "spec" and isinstance(value, EnvSpec):
            value = replace(value, max_episode_steps=self.nominal_model.max_steps)
        super().__setattr__(name, value)

    @property
    def client_id(self) -> int:
        """The PyBullet client of the first member: the world that is stepped and rendered.

        On the compiled engine, it only shows the state.
        """
        return self.batch.first_world().client.id


def create_task(
    task: str | type[Task], settings: dict[str, Any], max_episode_steps: int | None
) -> Task:
    """Create a task from Gymnasium's keywords. `max_episode_steps` sets its `time_limit`."""
    task_type = load(task)
    for name in settings:
        if name not in task_type.Settings.model_fields:
            raise UnexpectedKeywordError(
                f"{task_type.__name__} got an unexpected keyword argument {name!r}; "
                + suggest_name(name, task_type.Settings.model_fields)
            )
    created = task_type.create(**settings)
    model = created.nominal_model()
    if max_episode_steps in (None, -1, model.max_steps):
        return created
    step_count = check_count("max_episode_steps", max_episode_steps, 1, _MAX_EPISODE_STEPS)
    if "time_limit" in settings and step_count > model.max_steps:
        raise InputError(
            f"max_episode_steps={step_count} exceeds time_limit={settings['time_limit']}, "
            f"which is {model.max_steps} steps; pass only one of them"
        )
    try:
        return task_type.create(**settings | {"time_limit": round(step_count * model.dt, 9)})
    except InputError as error:
        raise InputError(f"max_episode_steps={step_count}: {error}") from None
