"""`reproduce`: re-run published experiments, and say which findings come out."""

import pkgutil
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from sensorimotor import __version__
from sensorimotor.core.documents import read_document, read_json, write_document
from sensorimotor.core.errors import InputError, MissingExtraError, unknown_name
from sensorimotor.core.machine import worker_count
from sensorimotor.core.run_folder import RunFolder, optional_folder
from sensorimotor.core.seeds import check_seed
from sensorimotor.experiments import figures
from sensorimotor.experiments.catalogue import EXPERIMENTS
from sensorimotor.experiments.claims import Findings, Sample
from sensorimotor.experiments.parts import PARTS
from sensorimotor.experiments.progress import progress_bar
from sensorimotor.experiments.report import Section, format_estimate, render_report

_CLAIMS, _REPORT = "claims.json", "report.html"


def reproduce(
    name: str,
    *,
    quick: bool = False,
    seed: int = 0,
    workers: int | None = None,
    out: str | Path | None = None,
    resume: bool = False,
    overwrite: bool = False,
    progress: bool = False,
) -> list[dict[str, Any]]:
    """Run one experiment, or `all`, and return the claims. `quick` takes a smaller sample.

    Each experiment is written to `out` as it ends. With `resume`, only the others are run.
    """
    if name not in (*EXPERIMENTS, "all"):
        raise unknown_name("experiment", name, (*EXPERIMENTS, "all"))
    runs = _available() if name == "all" else {name: pkgutil.resolve_name(EXPERIMENTS[name])}
    sample = Sample(quick, check_seed(seed), worker_count(workers))
    arguments = {"name": name, "quick": quick, "seed": seed}
    with optional_folder(out, "reproduce", arguments, overwrite, resume) as run_directory:
        if run_directory:
            run_directory.check_available(_CLAIMS, _REPORT, *map(_get_part_name, runs))
            run_directory.check_unchanged(*run_directory.record.files)
            if _is_finished(run_directory):
                return _as_claims(read_json(run_directory.path / _CLAIMS))
        results: list[dict[str, Any]] = []
        with progress_bar("Reproducing", len(runs), progress) as report, figures.style():
            for experiment, run in runs.items():
                report(len(results), experiment)
                stored = _read_result(run_directory, experiment) if run_directory else None
                results.append(stored or _store_findings(experiment, run(sample), run_directory))
                if run_directory:
                    _write_results(results, len(runs), seed, run_directory)
            report(len(results))
        if run_directory:
            run_directory.remove(PARTS)
    return _as_claims([claim for result in results for claim in result["claims"]])


def _get_part_name(experiment: str) -> str:
    return f"{PARTS}/{experiment}.json"


def _is_finished(run_directory: RunFolder) -> bool:
    names = run_directory.record.files
    has_parts = any(name.startswith(f"{PARTS}/") for name in names)
    return _REPORT in names and not has_parts and all(map(run_directory.has, names))


def _as_claims(claims: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [claim | {"interval": tuple(claim["interval"])} for claim in claims]


def _read_result(run_directory: RunFolder, experiment: str) -> dict[str, Any] | None:
    """Return an experiment's stored result, if it is complete and this release wrote it."""
    if not run_directory.has(name := _get_part_name(experiment)):
        return None
    try:
        result = read_document(run_directory.path / name)
    except InputError:
        return None
    is_current = result.get("version") == __version__
    return result if is_current and all(map(run_directory.has, result["tables"])) else None


def _store_findings(
    experiment: str, findings: Findings, run_directory: RunFolder | None
) -> dict[str, Any]:
    """Return its claims. With a `run_directory`, add its report's sections, and store all of it."""
    result: dict[str, Any] = {
        "claims": [{"experiment": experiment, **asdict(claim)} for claim in findings.claims]
    }
    if run_directory:
        tables = {f"{experiment}-{name}.csv": table for name, table in findings.data.items()}
        sections = [section.to_dict() for section in _build_sections(findings)]
        result |= {"version": __version__, "tables": list(tables), "sections": sections}
        part_path = run_directory.claim(_get_part_name(experiment))
        for name, table in tables.items():
            run_directory.write_table(name, table)
        write_document(part_path, result)
    return result


def _write_results(
    results: list[dict[str, Any]], experiment_count: int, seed: int, run_directory: RunFolder
) -> None:
    claims = [claim for result in results for claim in result["claims"]]
    summary = (
        f"{sum(claim['holds'] for claim in claims)} of {len(claims)} claims came out, "
        f"with seed {seed}. A claim holds when its whole interval meets its bound. Unless an "
        "experiment says otherwise, that is the 95% interval of the mean over simulated subjects."
    )
    if len(results) < experiment_count:
        summary += f" Only {len(results)} of the {experiment_count} experiments have finished."
    sections = [Section(**section) for result in results for section in result["sections"]]
    run_directory.write_json(_CLAIMS, claims)
    run_directory.write_text(
        _REPORT, render_report("Published experiments, re-run", summary, sections)
    )


def _available() -> dict[str, Any]:
    runs = {}
    for name, target in EXPERIMENTS.items():
        try:
            runs[name] = pkgutil.resolve_name(target)
        except MissingExtraError as error:
            print(f"Leaving out {name}: {error}", file=sys.stderr)
    return runs


def _build_sections(findings: Findings) -> list[Section]:
    rows = [
        [
            claim.claim,
            str(claim.published),
            format_estimate(claim.simulated, claim.interval),
            "reproduced" if claim.holds else "NOT reproduced",
        ]
        for claim in findings.claims
    ]
    table = [["Claim", "Published", "Simulated [interval]", "Verdict"], *rows]
    method = f"{findings.subjects} {findings.unit}. {findings.method}"
    return [Section(findings.title, method, table), *findings.sections]
