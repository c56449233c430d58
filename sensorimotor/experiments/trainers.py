"""From what `train` was asked, to the trainer that does it: SB3's algorithms, or evolution."""

from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, closing, contextmanager
from dataclasses import dataclass
from typing import Any

from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.registry import load, short_name
from sensorimotor.core.seeds import Purpose, derive_seed
from sensorimotor.core.settings import Settings
from sensorimotor.envs.batch import Batch, Trials
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.simulation import Apparatus
from sensorimotor.training import require_extra
from sensorimotor.training.presets import preset_values
lazy from sensorimotor.training.algorithms import hyperparameters
lazy from sensorimotor.training.blocks import BlockVecEnv
lazy from sensorimotor.training.curiosity.learner import CuriositySettings
lazy from sensorimotor.training.curiosity.wrapper import VecCuriosity
lazy from sensorimotor.training.evolution.breeder import Breeder
lazy from sensorimotor.training.evolution.genetic import MAX_GENERATIONS, Evolution, Genetic
lazy from sensorimotor.training.trainer import Trainer
lazy from sensorimotor.training.vec_env import BatchVecEnv, open_batch

ALGORITHMS = {
    "ppo": "algorithms:Ppo",
    "sac": "algorithms:Sac",
    "recurrent-ppo": "algorithms:RecurrentPpo",
    "ga": "evolution.genetic:Genetic",
}
BUDGETS = {"steps", "generations"}
"""The hyperparameters that say when to stop. Only they may change when a run is resumed."""


def hyperparameters_of(algo: str) -> type[Settings]:
    if algo not in ALGORITHMS:
        raise unknown_name("algorithm", algo, ALGORITHMS)
    require_extra()
    return load(f"sensorimotor.training.{ALGORITHMS[algo]}")


@dataclass(frozen=True)
class Course:
    apparatus: Apparatus
    algo: str
    changes: Mapping[str, Any]
    """To the preset's hyperparameters."""
    curiosity: Mapping[str, Any] | None
    protocol: Protocol | None
    seed: int
    threads: int
    is_resumed: bool

    @property
    def presets(self) -> tuple[str, ...]:
        """A resumed run has its own values, and none that a later release has added."""
        return (
            ()
            if self.is_resumed
            else (self.apparatus.engine_name, short_name(self.apparatus.env_id))
        )

    def open(self) -> AbstractContextManager[Trainer | Breeder]:
        hyperparameters_of(self.algo)
        return (_evolving if self.algo == "ga" else _learning)(self)

    def describe(self, preset: Settings, curiosity: Settings | None = None) -> dict[str, Any]:
        return {
            "env": self.apparatus.env_id,
            "settings": self.apparatus.describe(),
            "algo": self.algo,
            "hyperparameters": preset.model_dump(exclude=BUDGETS),
            "curiosity": dict(curiosity) if curiosity else None,
            "seed": self.seed,
            "senses": [sensor.name for sensor in self.apparatus.task.sensors()],
            "spans_trials": self.protocol is not None and self.algo != "ga",
        }


@contextmanager
def _learning(course: Course) -> Iterator[Any]:
    preset, plan = hyperparameters(course.algo, course.changes, *course.presets), course.protocol
    keywords = course.apparatus.describe() | {
        "workers": course.threads,
        "action_repeat": preset.action_repeat,
    }
    with closing(open_batch(course.apparatus.env_id, preset.n_envs, keywords)) as env:
        envs: Any = (
            BlockVecEnv(env, plan.prepare(env.batch), plan.draw_blocks, preset.vibration)
            if plan
            else BatchVecEnv(env, preset.vibration)
        )
        if course.curiosity:
            motive = CuriositySettings.check(course.curiosity, "curiosity setting")
            envs = VecCuriosity(
                envs, seed=derive_seed(course.seed, Purpose.TRAINING), **dict(motive)
            )
        description = course.describe(preset, envs.settings if course.curiosity else None)
        # On the bullet engine, the other cores are busy with the worlds.
        yield Trainer(envs, preset, description, 1 if env.engine == "bullet" else course.threads)


@contextmanager
def _evolving(course: Course) -> Iterator[Any]:
    if course.curiosity:
        raise InputError("curiosity needs an RL algorithm, and ga is not one")
    if not course.apparatus.task.has_goal:
        raise InputError("there is no reward here, and so nothing to select for")
    endless = {"generations": MAX_GENERATIONS} if "steps" in course.changes else {}
    values = {**preset_values("ga", *course.presets), **endless, **course.changes}
    preset, apparatus, plan = (
        Genetic.check(values, "hyperparameter"),
        course.apparatus,
        course.protocol,
    )
    batch = Batch(
        apparatus.task, preset.population, apparatus.engine, apparatus.scene, None, course.threads
    )
    with closing(batch):
        kinds = plan.prepare(batch) if plan else None

        def schedule(seed: int) -> list[Trials]:
            assert plan and kinds
            return [kinds.take(row) for row in plan.schedule(seed)[:, None]]

        evolution = Evolution([batch], preset, course.seed, schedule if plan else None)
        yield Breeder(evolution, preset, course.describe(preset))
