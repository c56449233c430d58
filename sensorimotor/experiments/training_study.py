"""`train_study`: one training run for each point of a sweep."""

import tempfile
from collections.abc import Iterable, Mapping
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sensorimotor.core.documents import atomic, read_document, report_damage
from sensorimotor.core.errors import InputError
from sensorimotor.core.fingerprints import compute_fingerprint
from sensorimotor.core.run_folder import RunFolder
from sensorimotor.core.run_record import RECORD, RunRecord, list_differences
from sensorimotor.experiments.migrations import upgrade_training_run, upgrade_training_study
from sensorimotor.experiments.progress import progress_bar
from sensorimotor.experiments.protocol_files import ProtocolLike, load_protocol
from sensorimotor.experiments.simulation import Apparatus
from sensorimotor.experiments.sweep_report import outcomes_of, sweep_report
from sensorimotor.experiments.sweeps import Point, Sweep, points_of, resolve_points
from sensorimotor.experiments.trainers import BUDGETS
from sensorimotor.experiments.training_run import plan_course, train
from sensorimotor.experiments.workers import Workers

_AGENTS, _LAST_FILE = "agents", "summary.json"


def train_study(
    env: str,
    out: str | Path,
    *,
    sweep: Sweep | None = None,
    hyper_sweep: Sweep | None = None,
    seeds: Iterable[int] = (0,),
    algo: str | None = None,
    curiosity: str | None = None,
    steps: int | None = None,
    protocol: ProtocolLike | None = None,
    settings: Mapping[str, Any] | None = None,
    hyper: Mapping[str, Any] | None = None,
    workers: int | None = None,
    scheduler: str | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> pd.DataFrame:
    """Train an agent for each seed and each combination of the swept settings and hyperparameters.

    Each takes one core. Returns a row for each: its folder, its point and its scores.
    With `resume`, only the agents that `out` lacks are trained.
    """
    sweep, hyper_sweep, settings, hyper = (
        dict(each or {}) for each in (sweep, hyper_sweep, settings, hyper)
    )
    points = points_of(sweep | hyper_sweep, seeds, [*settings, *hyper])
    plan = None if protocol is None else load_protocol(protocol, env)

    def keywords(point: Point) -> dict[str, Any]:
        apparatus = Apparatus.of(env, settings | {name: point.levels[name] for name in sweep})
        return {
            "settings": apparatus.describe(only_given=True),  # a worker cannot read our files
            "hyper": hyper | {name: point.levels[name] for name in hyper_sweep},
        } | {
            "algo": algo,
            "curiosity": curiosity,
            "steps": steps,
            "protocol": plan,
            "seed": point.seed,
        }

    runs: dict[str, dict[str, Any]] = {}
    simulated, code = [], []
    for point in points:
        if point.seed == points[0].seed:
            with (course := plan_course(env, {}, workers=1, **keywords(point))).open() as trainer:
                run = trainer.description | {"budget": trainer.preset.model_dump()}
            code.append(course.apparatus.fingerprint_code(plan))
        runs[f"{_AGENTS}/{len(runs) + 1}"] = run
        simulated.append(run["settings"] | run["budget"])
    reported_points, names = resolve_points(points, simulated), list(runs)
    arguments: dict[str, Any] = {
        "env": course.apparatus.env_id,
        "revision": course.apparatus.task.revision,
        "code": {name: compute_fingerprint([item.get(name) for item in code]) for name in code[0]},
        "points": [each._asdict() for each in points],
        "runs": [
            runs[name]
            for name, point in zip(names, points, strict=True)
            if point.seed == points[0].seed
        ],
        "protocol": plan.describe() if plan else None,
    }
    crew = Workers.of(workers, scheduler)
    upgrade = partial(upgrade_training_study, current=arguments)
    with RunFolder(out, "train-study", arguments, overwrite, resume, upgrade=upgrade) as folder:
        folder.check_available("agents.csv", "outcomes.csv", "report.html")
        missing = {}
        for name, point in zip(names, points, strict=True):
            if folder.has(f"{name}/{RECORD}"):
                _check_agent_unchanged(folder.path / name, runs[name], point.seed)
            agent_files = (f"{name}/{file}" for file in (_LAST_FILE, RECORD, trainer.agent_file))
            if not all(map(folder.has, required := list(agent_files))):
                folder.check_available(*required)
                missing[name] = point
        _train_all(
            {
                name: partial(_trained_files, env, keywords(point))
                for name, point in missing.items()
            },
            crew,
            folder,
            progress,
        )
        scores = [_read_scores(folder.path / name / _LAST_FILE) for name in names]
        marks = [point.columns([*scores[0], "agent"]) for point in reported_points]
        table = pd.DataFrame(
            {"agent": name} | mark | score
            for name, mark, score in zip(names, marks, scores, strict=True)
        )
        outcomes = outcomes_of(
            table.drop(columns="agent").assign(controller=course.algo), list(marks[0])[:-1]
        )
        folder.write_table("agents.csv", table)
        folder.write_table("outcomes.csv", outcomes)
        text = f"{len(points)} agents, scored on unseen seeds. Intervals are over training seeds."
        folder.write_text("report.html", sweep_report(course.apparatus.task, outcomes, text))
    return table


def _check_agent_unchanged(directory: Path, run: Mapping[str, Any], seed: int) -> None:
    """Refuse an agent that was trained further, or replaced, since the study trained it."""
    arguments = RunRecord.read(directory / RECORD).arguments
    expected = {name: run[name] for name in ("algo", "settings", "hyperparameters", "curiosity")}
    expected |= {name: run["budget"].get(name) for name in BUDGETS} | {"seed": seed}
    with report_damage(directory / RECORD):
        stored = dict.fromkeys(BUDGETS) | upgrade_training_run(arguments)
        for difference in list_differences(expected, stored):
            raise InputError(
                f"cannot resume the study, because {directory} has changed: the study's "
                f"{difference}; move that directory away, to train its agent again"
            )


def _read_scores(path: Path) -> dict[str, float]:
    with report_damage(path):
        return {name: score["mean"] for name, score in read_document(path)["evaluation"].items()}


def _train_all(jobs: dict[str, Any], crew: Workers, folder: RunFolder, progress: bool) -> None:
    done = []
    with progress_bar("Training", max(len(jobs), 1), progress) as report:

        def keep(name: str, files: dict[str, bytes]) -> None:
            folder.claim_all(f"{name}/{file}" for file in files)
            for file in sorted(files, key=_LAST_FILE.__eq__):
                with atomic(folder.path / name / file) as scratch:
                    scratch.write_bytes(files[file])
            done.append(name)
            report(len(done))

        crew.run(jobs.items(), keep)


def _trained_files(env: str, keywords: dict[str, Any]) -> dict[str, bytes]:
    """A whole run, as files to send back, since a worker may have no disk in common with us."""
    with tempfile.TemporaryDirectory() as scratch:
        train(env, scratch, workers=1, **keywords)
        files = filter(Path.is_file, Path(scratch).rglob("*"))
        return {each.relative_to(scratch).as_posix(): each.read_bytes() for each in files}
