"""`fit`: every model, for every person and for their mean."""

import itertools
import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from sensorimotor.controllers.adaptation.least_squares import Space
from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.core.documents import write_document
from sensorimotor.core.errors import InputError, unknown_name
from sensorimotor.core.machine import worker_count
from sensorimotor.core.run_folder import RunFolder, optional_folder
from sensorimotor.core.seeds import check_seed
from sensorimotor.core.settings import finite_array
from sensorimotor.core.tables import TableSource
from sensorimotor.experiments.fitting import stored
from sensorimotor.experiments.fitting.estimates import Estimate, estimate, fewest_trials
from sensorimotor.experiments.fitting.on_the_arm import Perturbation
from sensorimotor.experiments.fitting.people import Group, Person, group_of
from sensorimotor.experiments.fitting.reading import GROUP, name_source, read_trials
from sensorimotor.experiments.fitting.trial_types import CLAMP_MODES
from sensorimotor.experiments.progress import progress_bar
from sensorimotor.experiments.report import format_number
lazy from sensorimotor.experiments.fitting.fit_report import fit_report

_MOST_NOTES = 10
_RESULT_FILES = ("fits.csv", "predictions.csv", stored.MODELS_FILE, "report.html")


@dataclass(frozen=True)
class Fits:
    table: pd.DataFrame
    """As in `fits.csv`."""
    predictions: pd.DataFrame
    """`subject, trial, perturbation, clamp, response`, and each model's, in the file's units."""
    notes: list[str]
    """What was worked out about the data."""
    models: list[dict[str, Any]] = field(repr=False)
    group: Group = field(repr=False)
    perturbation: Perturbation = field(repr=False)

    def controller(self, model: str | None = None, subject: str | None = None) -> str:
        """A fitted model as a controller of `ForceField`. By default, the mean's best by BIC."""
        return stored.choose(self.models, model, subject)

    def protocol(self, subject: str | None = None) -> dict[str, Any]:
        """A person's schedule as a protocol of `ForceField`. By default, the group's."""
        people = {each.name: each for each in self.group.people}
        if (subject or GROUP) not in people:
            raise unknown_name("subject", subject or GROUP, people)
        return {
            "block": self.perturbation.trials(people[subject or GROUP].schedule)
            .rename(columns={"block": "name"})
            .to_dict("records")
        }

    def headlines(self) -> list[str]:
        fitted = self.table.dropna(subset="bic")
        people, means = (fitted[(fitted["subject"] == GROUP) == each] for each in (False, True))
        winners, lines = people.loc[people.groupby("subject")["bic"].idxmin(), "model"], []
        for model in self.table["model"].unique():
            lines.append(
                f"{model}: best by BIC for {sum(winners == model)} of {len(winners)} people"
            )
            names = ["rmse", "bic", *RULES[model].Parameters.model_fields]
            for mean in means.loc[means["model"] == model, names].to_dict("records"):
                values = ", ".join(
                    f"{name} {format_number(each, 4)}" for name, each in mean.items()
                )
                lines.append(f"  their mean: {values}".replace(" nan", " not identified"))
        noted = self.table[self.table["note"] != ""]
        notes = [f"{row.subject}, {row.model}: {row.note}" for row in noted.itertuples()]
        more = [f"... and {len(notes) - _MOST_NOTES} more"] * (len(notes) > _MOST_NOTES)
        return [*lines, *notes[:_MOST_NOTES], *more]


def fit(
    data: TableSource,
    models: Sequence[str] = ("single-rate", "two-rate"),
    *,
    columns: Mapping[str, str] | None = None,
    sheet: str | None = None,
    kind: str | None = None,
    response_scale: float | None = None,
    clamp: str | None = None,
    missing_code: float | Sequence[float] = (),
    seed: int = 0,
    workers: int | None = None,
    out: str | Path | None = None,
    overwrite: bool = False,
    progress: bool = False,
) -> Fits:
    """Fit learning rules by maximum likelihood to a CSV, TSV or xlsx file, or to a DataFrame.

    `columns` gives your own headings, as in `{"response": "hand angle"}`. `kind` is `rotation` or
    `field`. `clamp` says what a perturbation on a clamp trial is: the imposed error (`offset`) or
    the block's label (`zero`). `missing_code` is a number, or several, that stands for a missing
    response or a trial without feedback. Files are written only if `out` names a folder.
    """
    spaces, threads = _spaces(models), worker_count(workers)
    if response_scale is not None and not 0 < abs(response_scale) < math.inf:
        raise InputError(
            f"response_scale must be a finite number other than 0, got {response_scale}"
        )
    if clamp is not None and (clamp := str(clamp).casefold()) not in CLAMP_MODES:
        raise unknown_name("clamp", clamp, CLAMP_MODES)
    missing_codes = finite_array("missing_code", np.ravel(missing_code), (None,)).tolist()
    trials, notes = read_trials(data, columns or {}, sheet, missing_codes)
    with name_source(str(data) if isinstance(data, str | Path) else "the table"):
        group = group_of(trials, response_scale, clamp)
    group.notes.extend(notes)
    perturbation = Perturbation.of(kind, group.scale, group.has_offset_clamps)
    arguments = {
        "data": data if isinstance(data, str | Path) else "a DataFrame",
        "models": list(spaces),
        "columns": columns,
        "sheet": sheet,
        "kind": perturbation.kind,
        "response_scale": response_scale,
        "clamp": clamp,
        "missing_code": missing_codes,
        "seed": check_seed(seed),
    }
    with optional_folder(out, "fit", arguments, overwrite) as folder:
        if folder:
            folder.check_available(*_RESULT_FILES, *_name_protocols(group))
        estimates = _estimates(group, spaces, seed, threads, progress)
        _check_identified(estimates, spaces)
        fits = _assembled(group, spaces, perturbation, estimates)
        if folder:
            _write(fits, folder)
    return fits


def _estimates(
    group: Group, spaces: dict[str, Space], seed: int, threads: int, progress: bool
) -> dict[tuple[str, str], Estimate | None]:
    """The fits are compiled and release the GIL, so threads will do."""

    def fit_one(person: Person, space: Space) -> Estimate | None:
        has_enough = np.sum(~np.isnan(person.responses)) >= fewest_trials(space)
        return estimate(space, person, seed) if has_enough else None

    jobs, found = list(itertools.product(group.people, spaces)), {}
    with (
        progress_bar("Fitting", len(jobs), progress) as report,
        ThreadPoolExecutor(threads) as pool,
    ):
        done = pool.map(lambda job: fit_one(job[0], spaces[job[1]]), jobs)
        for (person, model), each in zip(jobs, done, strict=True):
            found[person.name, model] = each
            report(len(found))
    return found


def _check_identified(
    estimates: dict[tuple[str, str], Estimate | None], spaces: dict[str, Space]
) -> None:
    if not any(estimates.values()):
        required = min(map(fewest_trials, spaces.values()))
        raise InputError(f"no subject has enough responses: the smallest model needs {required}")
    if not _list_informative_subjects(estimates):
        raise InputError(
            f"the data identify no parameter of {' or '.join(spaces)}; check that the "
            "perturbation, clamp and feedback columns describe the trials, and that any code "
            "among the responses is given as --missing-code"
        )


def _list_informative_subjects(estimates: dict[tuple[str, str], Estimate | None]) -> set[str]:
    """Return those whose responses identify a parameter of some model."""
    return {name for (name, _), found in estimates.items() if found and found.is_identified.any()}


def _spaces(models: Sequence[str]) -> dict[str, Space]:
    names = [str(each).casefold() for each in ([models] if isinstance(models, str) else models)]
    if not names:
        raise InputError("name at least one model")
    for name in names:
        if name not in RULES:
            raise unknown_name("model", name, RULES)
    return {name: Space(RULES[name]) for name in names}


def _scores(space: Space, found: Estimate | None, trials: int, scale: float) -> dict[str, Any]:
    if found is None:
        return {"note": f"too few trials: {trials}, and this model needs {fewest_trials(space)}"}
    rmse = scale * found.rmse
    log_likelihood = -trials / 2 * (math.log(math.tau * rmse**2) + 1)
    row: dict[str, Any] = {
        "rmse": rmse,
        "log_likelihood": log_likelihood,
        "bic": (len(space.names) + 1) * math.log(trials) - 2 * log_likelihood,
        "held_out_rmse": scale * found.held_out_rmse,
    }
    for name, value, low, high, is_known in zip(
        space.names, found.parameters, *found.interval, found.is_identified, strict=True
    ):
        row |= {name: value if is_known else math.nan, f"{name}_low": low, f"{name}_high": high}
    unknown = [name for name in space.names if math.isnan(row[name])]
    return row | {"note": f"not identified: {', '.join(unknown)}" if unknown else ""}


def _assembled(
    group: Group,
    spaces: dict[str, Space],
    perturbation: Perturbation,
    estimates: dict[tuple[str, str], Estimate | None],
) -> Fits:
    rows, models, predictions = [], [], []
    informative_subjects = _list_informative_subjects(estimates)
    for person in group.people:
        unit = person.sign * group.scale
        trials, (size, free, _) = int(np.sum(~np.isnan(person.responses))), person.schedule
        series = {
            "subject": person.name,
            "trial": 1 + np.arange(len(size)),
            "perturbation": group.scale * size,
        }
        series |= {"clamp": free == 0, "response": unit * person.responses}
        for model, space in spaces.items():
            found, key = estimates[person.name, model], {"subject": person.name, "model": model}
            rows.append(key | {"trials": trials} | _scores(space, found, trials, group.scale))
            series[model] = unit * found.predictions if found else math.nan
            if person.name not in informative_subjects:
                rows[-1]["bic"] = math.nan  # it would rank the models by their sizes alone
            elif found:
                settings = dict(zip(space.names, found.parameters.tolist(), strict=True))
                models.append(
                    key | {"bic": rows[-1]["bic"], "settings": settings | perturbation.settings}
                )
        predictions.append(pd.DataFrame(series))
    names = list(dict.fromkeys(name for space in spaces.values() for name in space.names))
    ends = [f"{name}_{end}" for name in names for end in ("low", "high")]
    order = [
        "subject",
        "model",
        "rmse",
        "log_likelihood",
        "bic",
        *names,
        *ends,
        "held_out_rmse",
        "trials",
        "note",
    ]
    notes = [*group.notes, perturbation.note]
    return Fits(
        pd.DataFrame(rows, columns=order),
        pd.concat(predictions, ignore_index=True),
        notes,
        models,
        group,
        perturbation,
    )


def _name_protocols(group: Group) -> dict[str, Person]:
    if group.people[-1].name == GROUP:
        return {"protocol.csv": group.people[-1]}
    return {f"protocol-{number}.csv": person for number, person in enumerate(group.people, start=1)}


def _write(fits: Fits, folder: RunFolder) -> None:
    folder.write_table("fits.csv", fits.table)
    folder.write_table("predictions.csv", fits.predictions)
    write_document(folder.claim(stored.MODELS_FILE), {"notes": fits.notes, "models": fits.models})
    for name, person in _name_protocols(fits.group).items():
        folder.write_table(name, fits.perturbation.trials(person.schedule))
    folder.write_text("report.html", fit_report(fits))
