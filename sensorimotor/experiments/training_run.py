"""`train`: an agent, from its settings to its score on unseen trials."""

from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sensorimotor.core.documents import report_damage
from sensorimotor.core.errors import InputError
from sensorimotor.core.machine import worker_count
from sensorimotor.core.registry import find_env, short_name
from sensorimotor.core.run_folder import RunFolder, find_latest_record
from sensorimotor.core.run_record import RunRecord
from sensorimotor.core.seeds import Purpose, check_seed
from sensorimotor.core.settings import parse_listed
from sensorimotor.experiments import figures
from sensorimotor.experiments.migrations import upgrade_training_run
from sensorimotor.experiments.progress import progress_bar
from sensorimotor.experiments.protocol import Protocol
from sensorimotor.experiments.protocol_files import ProtocolLike, load_protocol
from sensorimotor.experiments.report import Section, format_estimate, render_report
from sensorimotor.experiments.results import SubjectMeans
from sensorimotor.experiments.simulation import Apparatus, Simulation
from sensorimotor.experiments.trainers import BUDGETS, Course
from sensorimotor.training.presets import preset_values, rename_hold
lazy from sensorimotor.controllers import EvolvedAgent
lazy from sensorimotor.training import Agent

type TrainedAgent = Agent | EvolvedAgent
"""An alias, since a dataclass would resolve the names at once, and so import torch."""

_EVALUATION_SUBJECTS = 64
_EVALUATION_TRIALS = 8
_RESULT_FILES = ("learning_curve.csv", "summary.json", "report.html")
_CURVE = ["steps", "seconds", "return", "success"]
_CURIOSITY_CURVE = ["bonus", "score"]


@dataclass(frozen=True)
class TrainingRun:
    agent: TrainedAgent
    curve: pd.DataFrame
    """Steps, seconds, return and success during training, and any curiosity's bonus and score."""
    summary: dict[str, Any]
    """The steps taken, and the agent's `evaluation` on seeds that it has not met."""


def train(
    env: str,
    out: str | Path,
    *,
    algo: str | None = None,
    curiosity: str | None = None,
    steps: int | None = None,
    protocol: ProtocolLike | None = None,
    settings: Mapping[str, Any] | None = None,
    hyper: Mapping[str, Any] | None = None,
    seed: int | None = None,
    workers: int | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> TrainingRun:
    """Train an agent into the folder `out`: by default with PPO, seed 0 and the preset's steps.

    `curiosity` is a method, with any settings: `rnd:weight=0.1`. With a `protocol`, each of its
    blocks is one episode. With `resume`, the run in `out` goes on from its last checkpoint; what is
    left out is as it was, and only `steps`, or the `generations` of `ga`, may differ.
    """
    if resume and overwrite:
        raise InputError("resume a run or overwrite it, not both")
    given = {**(settings or {}), **({} if protocol is None else {"protocol": protocol})}
    earlier = _arguments_to_resume(Path(out).expanduser(), algo, given) if resume else {}
    course = plan_course(
        env, earlier, algo, curiosity, steps, protocol, settings, hyper, seed, workers
    )
    with ExitStack() as stack:
        with course.open() as trainer:
            arguments = trainer.description | trainer.preset.model_dump(include=BUDGETS)
            arguments["protocol"] = course.protocol.describe() if course.protocol else None
            arguments["functions"] = [
                name for name, value in arguments["settings"].items() if callable(value)
            ]
            options = course.protocol.options if course.protocol else []
            if any(callable(value) for values in options for value in values.values()):
                arguments["functions"].append("protocol")
            arguments["code"] = course.apparatus.fingerprint_code(course.protocol)
            upgrade = partial(upgrade_training_run, code=arguments["code"])
            folder = stack.enter_context(
                RunFolder(out, "train", arguments, overwrite, resume, BUDGETS, upgrade)
            )
            folder.check_available(trainer.checkpoint_file, trainer.agent_file, *_RESULT_FILES)
            if folder.has(trainer.checkpoint_file):
                trainer.resume_from(folder.path)
                folder.remove(*_RESULT_FILES)  # they describe the agent as it was
            elif folder.has(trainer.agent_file):
                raise InputError(f"{out} has no {trainer.checkpoint_file}, so it cannot be resumed")
            with progress_bar("Training", 1, progress) as report:
                trainer.run(folder, report)
        columns = _CURVE + _CURIOSITY_CURVE * bool(course.curiosity)
        curve = pd.DataFrame(
            trainer.curve, columns=columns + ["mean_return"] * (course.algo == "ga")
        )
        run = TrainingRun(trainer.agent, curve, _evaluation(trainer.agent, course))
        folder.write_table("learning_curve.csv", run.curve)
        folder.write_json("summary.json", run.summary)
        folder.write_text("report.html", _report(run))
    return run


def plan_course(
    env: str,
    earlier: dict[str, Any],
    algo: str | None,
    curiosity: str | None,
    steps: int | None,
    protocol: ProtocolLike | None,
    settings: Mapping[str, Any] | None,
    hyper: Mapping[str, Any] | None,
    seed: int | None,
    workers: int | None,
) -> Course:
    """What is not given is as in the `earlier` run's arguments, or else as in the presets."""
    usual = earlier.get("settings") or preset_values("settings", short_name(find_env(env)))
    changes = {**rename_hold(hyper or {}), **({} if steps is None else {"steps": steps})}
    algo, settings = algo or earlier.get("algo", "ppo"), dict(settings or {})
    if algo != "ga" and "action_repeat" in settings:
        # An RL agent repeats its own actions, so it is evaluated in the plain environment.
        action_repeat = settings.pop("action_repeat")
        if changes.setdefault("action_repeat", action_repeat) != action_repeat:
            raise InputError(
                f"action_repeat is {action_repeat} as a setting and {changes['action_repeat']} "
                "as a hyperparameter; give only one"
            )
    if not BUDGETS & changes.keys():
        changes |= {name: earlier[name] for name in BUDGETS if earlier.get(name)}
    plan = Protocol.from_description(earlier["protocol"]) if earlier.get("protocol") else None
    plan = plan if protocol is None else load_protocol(protocol, env)
    return Course(
        Apparatus.of(env, {**usual, **settings}).select_engine(plan),
        algo,
        rename_hold(earlier.get("hyperparameters", {})) | changes,
        earlier.get("curiosity") if curiosity is None else _motive(curiosity),
        plan,
        check_seed(earlier.get("seed", 0) if seed is None else seed),
        worker_count(workers),
        is_resumed=bool(earlier),
    )


def _evaluation(agent: TrainedAgent, course: Course) -> dict[str, Any]:
    apparatus = course.apparatus
    test = course.protocol or Protocol.plain(min(_EVALUATION_TRIALS, apparatus.task.usual_trials))
    subjects = min(_EVALUATION_SUBJECTS, 8 * apparatus.group_size)
    simulation = Simulation(
        apparatus, {"agent": agent.controller}, test, subjects, course.seed, Purpose.EVALUATION
    )
    scores = SubjectMeans([simulation.run()]).summary()
    summary = {"format_version": scores["format_version"], "steps": agent.description["steps"]}
    return summary | {"subjects": subjects, "evaluation": scores["controllers"]["agent"]}


def _motive(spec: str) -> dict[str, Any]:
    method, _, assignments = spec.partition(":")
    return parse_listed(assignments) | {"method": method}


def _arguments_to_resume(out: Path, algo: str | None, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the stored run's arguments. `given` has the caller's settings and protocol."""
    path = find_latest_record(out)
    record = RunRecord.read(path) if path else None
    if record and record.command == "train-study":
        raise InputError(f"{out} holds a study; repeat its whole command, with --resume")
    if not (path and record and record.command == "train"):
        raise InputError(f"{out} holds no training run to resume")
    with report_damage(path):
        arguments = upgrade_training_run(record.arguments)
        if algo not in (None, arguments["algo"]):
            raise InputError(f"cannot resume {out} with {algo}: it began with {arguments['algo']}")
        for name in arguments["functions"]:
            if name not in given:
                raise InputError(
                    f"{out} began with a function for {name!r}; pass it again to resume"
                )
        if arguments["protocol"]:
            Protocol.from_description(arguments["protocol"])
    return arguments


def _report(run: TrainingRun) -> str:
    description, evaluation = run.agent.description, run.summary["evaluation"]
    with figures.style():
        labels = {"return": "task return", "success": "success"} if "success" in evaluation else {}
        if description["curiosity"]:
            labels |= {"bonus": "bonus in an episode", "score": description["curiosity"]["method"]}
        figure, grid = figures.panels(len(labels) or 1, columns=2, height=3.2)
        for axes, (name, label) in zip(grid, (labels or {"return": "return"}).items(), strict=True):
            axes.plot(run.curve["steps"] / 1e6, run.curve[name], marker=".", markersize=3)
            axes.set(xlabel="million steps", ylabel=label)
    scores = [[name, format_estimate(**estimate)] for name, estimate in evaluation.items()]
    is_evolved = description["algo"] == "ga"
    return render_report(
        f"{description['algo']} on {description['env']}",
        f"Trained for {run.summary['steps']:,} steps from seed {description['seed']}.",
        [
            Section(
                "Learning curves",
                "The best of each generation, on the trials that it was chosen by."
                if is_evolved
                else "Episodes in training, with the noise of exploration.",
                figures=[figure],
            ),
            Section(
                "On unseen seeds",
                f"{run.summary['subjects']} subjects, with no noise of exploration.",
                [["", "mean [95% interval]"], *scores],
            ),
        ],
    )
