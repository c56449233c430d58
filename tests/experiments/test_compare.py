import json
import os
import re
import time

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from sensorimotor import InputError, SensorimotorError, SimulationError
from sensorimotor.experiments import compare, workers
from sensorimotor.experiments.statistics import bootstrap


def test_controllers_meet_the_same_trials_and_noise():
    results = compare("ForceField", {"a": "impedance", "b": "impedance"}, subjects=3, trials=5)
    np.testing.assert_array_equal(results.table("a", "return"), results.table("b", "return"))
    assert len(np.unique(results.table("a", "return"))) == 15
    assert results.summary["differences"][0]["first_minus_second"]["return"] == {
        "mean": 0,
        "interval": [0, 0],
    }


def test_another_seed_shares_no_subject():
    first, second = (
        compare("ForceField", ["impedance"], trials=1, seed=seed).trials for seed in (0, 1)
    )
    assert not set(first["return"]) & set(second["return"])


def test_the_engines_give_the_same_comparison():
    bullet, compiled = (
        compare(
            "ForceField", ["bayes"], subjects=9, trials=3, settings={"engine": engine}, workers=1
        ).trials
        for engine in ("bullet", "compiled")
    )
    pd.testing.assert_frame_equal(bullet, compiled, atol=1e-5)


@pytest.fixture
def eager_workers(monkeypatch):
    """The helper is warm and starts at once, so that it shares even a short job."""
    monkeypatch.setattr(workers, "_SECONDS_BEFORE_HELP", 0)
    pool = workers.get_reusable_executor(1, env=workers.SINGLE_THREADED)
    pool.submit(compare, "ForceField", ["random"], subjects=1, trials=1).result()


def test_workers_do_not_change_the_results(eager_workers):
    alone, shared = (
        compare(
            "ForceField", ["bayes", "random"], subjects=130, protocol="random-curl", workers=workers
        )
        for workers in (1, 2)
    )
    pd.testing.assert_frame_equal(alone.trials, shared.trials, check_exact=True)
    assert alone.summary == shared.summary


def test_workers_can_run_a_field_that_has_no_name(eager_workers):
    settings = {"field": lambda position, velocity, time: -5 * velocity}
    alone, spread = (
        compare("ForceField", ["oracle"], subjects=24, trials=1, settings=settings, workers=workers)
        for workers in (1, 2)
    )
    pd.testing.assert_frame_equal(alone.trials, spread.trials, check_exact=True)


class DiesInAWorker:
    def __init__(self):
        self.home = os.getpid()

    def act(self, observations):
        if os.getpid() != self.home:
            os._exit(1)
        time.sleep(0.003)
        return np.zeros((len(observations), 2))


def test_a_killed_worker_is_an_error_and_not_a_hang(eager_workers):
    with pytest.raises(SensorimotorError, match="worker process died"):
        compare("ForceField", [DiesInAWorker()], subjects=10_000, trials=1, workers=2)


def test_a_divergence_names_the_controller_subject_and_trial_and_writes_nothing(tmp_path):
    protocol = {"block": [{"trials": 2}, {"field": "viscous", "viscosity": [[900, 0], [0, 900]]}]}
    with pytest.raises(SimulationError, match=r"lqg, subject \d+: .* diverged in trial 3"):
        compare("ForceField", ["lqg"], protocol=protocol, out=tmp_path)
    assert not list(tmp_path.iterdir())


def test_the_folder_holds_the_results_and_what_repeats_them(tmp_path):
    label = "<b>=$x^{$"
    results = compare(
        "ForceField",
        {label: "bayes", "lqg": "lqg"},
        subjects=4,
        protocol="adaptation",
        out=tmp_path,
    )
    trials = pd.read_csv(tmp_path / "trials.csv")
    assert list(trials.columns[:6]) == [
        "controller",
        "subject",
        "trial",
        "success",
        "return",
        "path_error",
    ]
    np.testing.assert_allclose(trials["return"], results.trials["return"])
    summary = json.loads((tmp_path / "summary.json").read_text())
    assert summary["controllers"]["lqg"]["return"]["mean"] == pytest.approx(
        trials["return"][480:].mean()
    )
    arguments = json.loads((tmp_path / "run.json").read_text())["arguments"]
    assert (arguments["seed"], arguments["controllers"][label]["width"]) == (0, 0.12)
    page = (tmp_path / "report.html").read_text()
    assert "<b>" not in page
    assert re.findall("<h2>(.*)</h2>", page) == [
        "Learning curves",
        "Means",
        "Paired differences",
        "Paths",
        "Learnt force map",
    ]
    assert [source[:10] for source in re.findall('(?:src|href)="([^"]*)', page)] == [
        "data:image"
    ] * 3


def test_one_subject_with_one_trial_has_a_report_and_no_interval(tmp_path):
    results = compare("ForceField", ["bayes-local"], subjects=1, trials=1, out=tmp_path)
    assert results.summary["controllers"]["bayes-local"]["return"]["interval"] is None
    assert "nan" not in re.sub('src="[^"]*"', "", (tmp_path / "report.html").read_text())


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"subjects": 0}, "subjects must be from 1"),
        ({"subjects": 100_000, "trials": 100_000}, "more than the limit"),
        ({"trials": 5, "protocol": "adaptation"}, "not both"),
        ({"seed": -1}, "seed must be from 0"),
        ({"workers": 0}, "workers must be from 1"),
        ({"controllers": ["lqg", "lqg"]}, "given twice"),
        ({"controllers": ["runs/nothing"]}, "no trained agent at runs/nothing"),
    ],
)
def test_a_mistake_is_refused_before_anything_is_written(tmp_path, arguments, message):
    with pytest.raises(InputError, match=message):
        compare("ForceField", **{"controllers": ["bayes"], **arguments}, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_the_bootstrap_agrees_with_scipy_and_skips_what_is_missing():
    values = np.random.default_rng(0).exponential(size=60)
    theirs = stats.bootstrap(
        [values], np.mean, method="percentile", random_state=1
    ).confidence_interval
    assert bootstrap(values) == pytest.approx((values.mean(), *theirs), abs=0.02)
    mean, low, high = bootstrap(np.array([[1, np.nan, np.nan], [3, 5, np.nan]]))
    np.testing.assert_array_equal(
        [mean, low, high], [[2, 5, np.nan], [1, np.nan, np.nan], [3, np.nan, np.nan]]
    )
