"""The `sensorimotor` command: argument parsing and printing, and nothing else."""

import json
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from sensorimotor import __version__, experiments
from sensorimotor.core.errors import (
    InputError,
    MissingExtraError,
    SensorimotorError,
)
from sensorimotor.core.run_folder import fresh_path, latest_path
from sensorimotor.core.settings import parse_assignments
lazy from sensorimotor.experiments.study_options import as_single_run, study_keywords

app = typer.Typer(
    help=f"Sensorimotor environments, controllers and experiments. Version {__version__}.",
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

_CONTROLLER_HELP = (
    "NAME, NAME:KEY=VALUE,..., the folder of a training run or a fit, an SB3 zip, or module:Class."
)

Out = Annotated[
    Path | None, typer.Option(help="Folder for the results; by default a new one in runs/.")
]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace earlier results.")]
Seed = Annotated[int, typer.Option(help="The same seed gives the same results.")]
Workers = Annotated[int | None, typer.Option(help="Cores to use; by default all.")]
Trials = Annotated[
    int | None, typer.Option(help="Trials for each subject, in place of a protocol.")
]
Protocol = Annotated[str | None, typer.Option(help="A built-in name, or a TOML, CSV or xlsx file.")]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the environment."),
]
StudyEnv = Annotated[
    str | None, typer.Argument(help="A short name such as ForceField, or a full id.")
]
Swept = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE[,VALUE...]", help="A setting, or values to sweep."),
]
Seeds = Annotated[
    str | None,
    typer.Option(
        "--seed", "--seeds", metavar="N[,N...]", help="0 by default. Several make a study."
    ),
]
Study = Annotated[Path | None, typer.Option(help="A TOML file of these options, and of sweeps.")]
Scheduler = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Dask cluster.")]
Resume = Annotated[
    bool, typer.Option("--resume", help="Go on with the run in --out, or the latest in runs/.")
]


@app.command("list")
def list_available(
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """List the environments, their controllers and the experiments."""
    available = experiments.list_available()
    if as_json:
        print(json.dumps(available, indent=2))
        return
    print("Environments, with their controllers (the reference first):")
    for env_id, controllers in available["envs"].items():
        print(f"  {env_id}: {', '.join(controllers)}")
    print("Experiments:", *available["experiments"], sep="\n  ")


@app.command()
def demo(out: Out = None, overwrite: Overwrite = False) -> None:
    """Run a short comparison, and write a report and a video."""
    out = out or fresh_path("demo")
    _print_means(experiments.demo(out, overwrite=overwrite, progress=True).summary["controllers"])
    print(f"Report: {out / 'report.html'}\nVideo: {out / 'video.mp4'}")


@app.command()
def show(
    env: Annotated[
        str, typer.Argument(help="An environment, or the folder of a compare --record.")
    ],
    controller: Annotated[
        str | None, typer.Option("--controller", "-c", help=_CONTROLLER_HELP)
    ] = None,
    video: Annotated[
        Path | None, typer.Option(help="An .mp4 or .gif file, in place of a window.")
    ] = None,
    trials: Trials = None,
    protocol: Protocol = None,
    settings: Settings = None,
    seed: Annotated[int | None, typer.Option(help="0 by default.")] = None,
    subject: Annotated[int, typer.Option(help="Which of that seed's subjects.")] = 1,
    overwrite: Overwrite = False,
) -> None:
    """Watch a controller, by default the environment's reference, or replay a recorded one."""
    results = experiments.show(
        env,
        controller,
        video=video,
        trials=trials,
        protocol=protocol,
        settings=parse_assignments(settings or []),
        seed=seed,
        subject=subject,
        overwrite=overwrite,
        progress=True,
    )
    if results["success"].notna().all():
        print(f"{results['success'].sum()} of {len(results)} trials succeeded.")
    if video:
        print(f"Video: {video}")


@app.command()
def compare(
    env: StudyEnv = None,
    controllers: Annotated[
        list[str] | None, typer.Option("--controller", "-c", help=_CONTROLLER_HELP)
    ] = None,
    subjects: Annotated[
        int | None, typer.Option(help="For each controller; 20 by default.")
    ] = None,
    trials: Trials = None,
    protocol: Protocol = None,
    settings: Swept = None,
    seeds: Seeds = None,
    study: Study = None,
    record: Annotated[bool, typer.Option("--record", help="Keep whole trajectories.")] = False,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Compare controllers on the same trials; by default 100, or fewer where they are long."""
    given = {
        "env": env,
        "controllers": controllers,
        "subjects": subjects,
        "trials": trials,
        "protocol": protocol,
    }
    keywords = study_keywords("compare", study, given, seeds, settings or [])
    out = out or (latest_path if resume else fresh_path)("compare")
    summary = experiments.compare_study(
        **keywords,
        record=record,
        workers=workers,
        scheduler=scheduler,
        out=out,
        resume=resume,
        overwrite=overwrite,
        progress=True,
    )
    for point in summary.get("points", [summary]):
        if point is not summary:
            print(
                *(f"{name}={value}" for name, value in point["levels"].items()),
                f"seed={point['seed']}",
            )
        _print_means(point["controllers"])
    print(f"Report: {out / 'report.html'}")


@app.command()
def train(
    env: StudyEnv = None,
    algo: Annotated[
        str | None,
        typer.Option(help="ppo (the default), sac, recurrent-ppo, or ga to evolve a CTRNN."),
    ] = None,
    curiosity: Annotated[
        str | None,
        typer.Option(
            help="prediction-error, learning-progress, icm, rnd or disagreement, with settings: "
            "rnd:weight=0.1. It adds to the task's reward, or with task_weight=0 replaces it."
        ),
    ] = None,
    steps: Annotated[
        int | None, typer.Option(help="Steps in all; by default the preset's.")
    ] = None,
    protocol: Protocol = None,
    settings: Swept = None,
    hyper: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=VALUE[,VALUE...]", help="A hyperparameter, or values to sweep."),
    ] = None,
    seeds: Seeds = None,
    study: Study = None,
    workers: Workers = None,
    scheduler: Scheduler = None,
    out: Out = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Train an agent, or a study of them. With a protocol, each block of trials is one episode."""
    given = {"env": env, "algo": algo, "curiosity": curiosity, "steps": steps, "protocol": protocol}
    keywords = study_keywords("train", study, given, seeds, settings or [], hyper or [])
    out = out or (latest_path if resume else fresh_path)("train")
    common: dict[str, Any] = {
        "out": out,
        "workers": workers,
        "resume": resume,
        "overwrite": overwrite,
        "progress": True,
    }
    if scheduler is None and (single := as_single_run(keywords)):
        _print_means(
            {"on unseen seeds": experiments.train(**single, **common).summary["evaluation"]}
        )
        print(f"Agent: {out}")
    else:
        table = experiments.train_study(**keywords, **common, scheduler=scheduler)
        print(table.loc[:, :"return"].to_string(index=False))
    print(f"Report: {out / 'report.html'}")


@app.command()
def reproduce(
    name: Annotated[str, typer.Argument(help="An experiment from the list, or all.")],
    quick: Annotated[bool, typer.Option("--quick", help="Take a smaller sample.")] = False,
    seed: Seed = 0,
    workers: Workers = None,
    out: Out = None,
    resume: Resume = False,
    overwrite: Overwrite = False,
) -> None:
    """Re-run a published experiment, and say which findings come out."""
    out = out or (latest_path if resume else fresh_path)("reproduce")
    claims = experiments.reproduce(
        name,
        quick=quick,
        seed=seed,
        workers=workers,
        out=out,
        resume=resume,
        overwrite=overwrite,
        progress=True,
    )
    for claim in claims:
        verdict = "reproduced" if claim["holds"] else "NOT reproduced"
        print(f"{verdict:>14}  {claim['claim']}: {claim['simulated']:.3g}")
    print(f"Report: {out / 'report.html'}")


@app.command()
def fit(
    file: Annotated[Path, typer.Argument(help="A CSV, TSV or xlsx file of trials.")],
    models: Annotated[
        list[str], typer.Option("--model", "-m", help="single-rate, two-rate, kalman or context.")
    ],
    columns: Annotated[
        list[str] | None,
        typer.Option(
            "--column",
            metavar="ROLE=HEADING",
            help="Your heading for subject, trial, perturbation, response, clamp, feedback, "
            "cue or block.",
        ),
    ] = None,
    sheet: Annotated[str | None, typer.Option(help="Of a workbook that has several.")] = None,
    kind: Annotated[
        str | None, typer.Option(help="rotation or field, for the protocol that is written.")
    ] = None,
    response_scale: Annotated[
        float | None, typer.Option(help="What turns responses into the perturbation's unit.")
    ] = None,
    clamp: Annotated[
        str | None,
        typer.Option(
            metavar="zero|offset",
            help="A clamp trial's perturbation labels the block (zero), or is its error (offset).",
        ),
    ] = None,
    missing_codes: Annotated[
        list[float] | None,
        typer.Option(
            "--missing-code", help="A number that stands for no response, or no feedback."
        ),
    ] = None,
    seed: Seed = 0,
    workers: Workers = None,
    out: Out = None,
    overwrite: Overwrite = False,
) -> None:
    """Fit models of trial-by-trial learning to each person, and to the group's mean."""
    out = out or fresh_path("fit")
    fits = experiments.fit(
        file,
        models,
        columns=parse_assignments(columns or []),
        sheet=sheet,
        kind=kind,
        response_scale=response_scale,
        clamp=clamp,
        missing_code=missing_codes or (),
        seed=seed,
        workers=workers,
        out=out,
        overwrite=overwrite,
        progress=True,
    )
    print(*fits.notes, *fits.headlines(), f"Report: {out / 'report.html'}", sep="\n")


def _print_means(by_label: dict[str, Any]) -> None:
    width = max(map(len, by_label))
    for label, means in by_label.items():
        if "success" in means:
            scores = (
                f"success {means['success']['mean']:6.1%}  return {means['return']['mean']:7.3f}"
            )
        else:
            scores = "  ".join(f"{name} {each['mean']:.3g}" for name, each in means.items())
        print(f"{label:<{width}}  {scores}")


def main() -> None:
    # As with `python -m`, so that `module:Class` finds a file in the working directory. It goes
    # last, so that such a file cannot stand in for a library.
    sys.path.append(str(Path.cwd()))
    handlers = {number: signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)}
    for number, handler in handlers.items():
        if handler != signal.SIG_IGN:
            signal.signal(number, _raise_stop)
    try:
        sys.exit(app(sys.argv[1:] or ["--help"], "sensorimotor", standalone_mode=False))
    except _StopSignal as stop:
        print("Stopped.", *getattr(stop, "__notes__", ()), file=sys.stderr)
        sys.exit(128 + stop.args[0])
    except typer.TyperException as error:
        _fail(error.format_message(), 2)
    except (InputError, MissingExtraError) as error:
        _fail(str(error), 2)
    except (SensorimotorError, OSError) as error:
        _fail(". ".join([str(error), *getattr(error, "__notes__", ())]), 1)
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)


class _StopSignal(BaseException):
    """Unwinds the command, so that it ends its workers. Typer would hide a `KeyboardInterrupt`."""


def _raise_stop(signal_number: int, _: object) -> None:
    raise _StopSignal(signal_number)


def _fail(message: str, status: int) -> None:
    print("error:", *message.splitlines(), file=sys.stderr)
    sys.exit(status)
