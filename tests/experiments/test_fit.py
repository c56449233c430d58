import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import least_squares

from sensorimotor import InputError
from sensorimotor.controllers.adaptation.rules import RULES
from sensorimotor.experiments import compare, fit, load_protocol
from tests.controllers.test_adaptation import SPACES, schedule_of
from tests.helpers import python

SCHEDULE = schedule_of((0, 30), (1, 100), (-1, 12), (None, 40), (1, 30), (0, 20))
TRUE = {"fast_retention": 0.6, "fast_rate": 0.3, "slow_retention": 0.99, "slow_rate": 0.05}


def simulated(model="two-rate", people=3, noise=1.0, schedule=SCHEDULE, seed=0):
    space, generator = SPACES[model], np.random.default_rng(seed)
    point = np.array(list(TRUE.values())) if model == "two-rate" else space.default
    hand = -30 * space.predictions(point, schedule)
    trials = {
        "trial": 1 + np.arange(len(hand)),
        "perturbation": 30 * schedule[0],
        "clamp": 1 - schedule[1],
    }
    tables = [
        pd.DataFrame(
            {
                "subject": f"P{each}",
                **trials,
                "response": hand + generator.normal(0, noise, len(hand)),
            }
        )
        for each in range(people)
    ]
    return pd.concat(tables, ignore_index=True).round(3)


DATA = simulated()
RAMP = simulated(
    schedule=np.array([np.minimum(np.arange(150) / 60, 1), np.ones(150), np.zeros(150)])
)


@pytest.fixture(scope="module")
def clean():
    return fit(DATA).table


def test_known_parameters_are_recovered_and_the_intervals_cover_them():
    table = fit(simulated(people=100, noise=3), ["two-rate"]).table.set_index("subject")
    for name, value in TRUE.items():
        assert table.loc["mean", name] == pytest.approx(value, rel=0.03)
        covers = (table[f"{name}_low"] < value) & (value < table[f"{name}_high"])
        assert 0.89 <= covers.mean() < 1
    assert table["rmse"].median() < 3 < table["held_out_rmse"].median() + 0.05


@pytest.mark.parametrize("model", RULES)
def test_the_true_model_is_recovered(model):
    scores = fit(simulated(model, people=5), list(RULES)).table.pivot(
        index="subject", columns="model", values="bic"
    )
    assert (scores.idxmin(axis=1) == model).mean() >= 0.8


def test_the_fit_and_its_likelihood_are_scipys(clean):
    responses = DATA["response"][: SCHEDULE.shape[1]].to_numpy()
    best = least_squares(
        lambda point: -30 * SPACES["two-rate"].predictions(point, SCHEDULE) - responses,
        [0.5, 0.2, 0.9, 0.1],
    )
    row = clean.iloc[1]
    np.testing.assert_allclose(row[list(TRUE)].to_numpy(float), best.x, rtol=1e-4)
    sd = np.sqrt(np.mean(best.fun**2))
    assert row["log_likelihood"] == pytest.approx(
        np.sum(-0.5 * (best.fun / sd) ** 2 - np.log(sd * np.sqrt(2 * np.pi)))
    )
    assert row["bic"] == pytest.approx(5 * np.log(len(responses)) - 2 * row["log_likelihood"])


def wide(data):
    people = data.pivot(index="trial", columns="subject", values="response")
    first = data[data["subject"] == "P0"].set_index("trial")
    return people.assign(Schedule=first["perturbation"].mask(first["clamp"] == 1))


FORMS = {
    "following": lambda data: data.assign(response=-data["response"]),
    "shuffled": lambda data: data.sample(frac=1, random_state=0).sort_values(
        "subject", kind="stable"
    ),
    "from 0": lambda data: data.assign(trial=data["trial"] - 1),
    "running on": lambda data: data.assign(trial=data.index),
    "in blocks": lambda data: data.assign(
        block=(data["trial"] - 1) // 58, trial=(data["trial"] - 1) % 58
    ),
    "wide": wide,
    "counterbalanced": lambda data: data.assign(
        response=data["response"] * np.where(data["subject"] == "P1", -1, 1)
    ),
    "in named blocks": lambda data: data.assign(
        block=np.where(data["trial"] > 30, "learn", "warm up"),
        trial=data["trial"] - 30 * (data["trial"] > 30),
    ),
    "mirrored": lambda data: data.assign(
        **{
            name: data[name] * np.where(data["subject"] == "P1", -1, 1)
            for name in ("perturbation", "response")
        }
    ),
}


@pytest.mark.parametrize("form", FORMS)
def test_the_same_data_in_another_form_give_the_same_fits(form, clean):
    fits = fit(FORMS[form](DATA))
    pd.testing.assert_frame_equal(fits.table, clean, rtol=1e-3)
    assert ("follow" if form == "following" else "oppose") in fits.notes[0]


@pytest.mark.parametrize("name", ["a.csv", "b.tsv", "european.csv", "book.xlsx"])
def test_a_file_as_people_save_it_gives_the_same_fits(name, clean, tmp_path):
    path, data = (
        tmp_path / name,
        DATA.rename(columns=str.upper).rename(columns={"RESPONSE": "Hand angle"}),
    )
    if name == "book.xlsx":
        with pd.ExcelWriter(path) as book:
            pd.DataFrame({"About": ["our study"]}).to_excel(book, sheet_name="Read me")
            data.to_excel(book, startrow=2, startcol=1, index=False)
    elif name == "european.csv":
        text = data.to_csv(sep=";", decimal=",", index=False).replace("\n", "\r\n;;\r\n")
        path.write_text(f"\ufeffStudy 4, all trials\r\n{text}", encoding="utf-8")
    else:
        data.to_csv(path, sep="\t" if name == "b.tsv" else ",", index=name == "a.csv")
    pd.testing.assert_frame_equal(fit(path, columns={"response": "hand angle"}).table, clean)


def test_an_empty_response_or_a_missing_row_is_a_trial_and_not_a_zero():
    is_lost = (DATA.index % 7 == 3) & (DATA["subject"] != "P2")
    empty, absent = fit(DATA.assign(response=DATA["response"].mask(is_lost))), fit(DATA[~is_lost])
    pd.testing.assert_frame_equal(empty.table, absent.table)
    assert empty.table["rmse"][1] < 1.1
    assert empty.table["trials"][0] == 232 - 33


@pytest.mark.parametrize("lost", [[0], [2], [3, 4, 11]])
def test_a_numbered_block_with_no_rows_is_missing_and_leaves_its_gap(lost):
    data = DATA.assign(block=(DATA["trial"] - 1) // 16, trial=(DATA["trial"] - 1) % 16)
    is_lost = data["block"].isin(lost) & (data["subject"] == "P1")
    empty, absent = fit(data.assign(response=data["response"].mask(is_lost))), fit(data[~is_lost])
    pd.testing.assert_frame_equal(empty.table, absent.table)
    assert f"{16 * len(lost)} trials have no row" in " ".join(absent.notes)


def test_blocks_that_nobody_had_all_of_are_alternatives(clean):
    is_late = DATA["trial"] > 116
    block = np.where(is_late, np.where(DATA["subject"] == "P1", 3, 2), 1)
    data = DATA.assign(block=block, trial=DATA["trial"] - 116 * is_late)
    pd.testing.assert_frame_equal(fit(data).table, clean)


def test_columns_that_are_not_used_are_named():
    assert "These columns are not used: Speed." in fit(DATA.assign(Speed=1)).notes


def test_blocks_may_be_longer_for_some_people():
    def person(name, length):
        data = simulated(people=1, schedule=schedule_of((0, 20), (1, length), (None, 40)))
        blocks = np.repeat([1, 2, 3], [20, length, 40])
        return data.assign(subject=name, block=blocks, trial=data.groupby(blocks).cumcount())

    together = fit(pd.concat([person("a", 40), person("b", 100)])).table
    pd.testing.assert_frame_equal(together[:2], fit(person("a", 40)).table[:2])
    assert "mean" not in set(together["subject"])


def test_what_the_data_cannot_tell_is_not_a_number():
    few = fit(DATA[(DATA["subject"] != "P0") | DATA["trial"].between(28, 35)]).table
    assert few.loc[:1, "note"].str.startswith("too few trials: 8").all()
    assert few.loc[:1, ["rmse", "rate", "fast_rate"]].isna().all(axis=None)
    one_process = fit(simulated("single-rate"), ["two-rate"]).table
    assert one_process["note"].str.startswith("not identified").all()


def with_cell(column, value):
    return DATA.astype({column: object}).assign(
        **{column: lambda data: data[column].mask(data.index == 8, value)}
    )


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (DATA.drop(columns="response"), "no column 'response' among subject, trial"),
        (simulated(schedule=schedule_of((0, 100))), "no trial has a perturbation"),
        (with_cell("response", "late"), "row 10: response 'late' is not a number"),
        (with_cell("response", "inf"), "row 10: response 'inf' is not a number"),
        (with_cell("trial", 3), "row 10: trial 3 repeats that of row 4"),
        (with_cell("trial", 2.5), "row 10: trial '2.5' is not a whole number"),
        (with_cell("trial", 10**9), "row 10: the trial numbers span more than the limit"),
        (with_cell("subject", None), "row 10: subject is empty"),
        (with_cell("subject", "p0."), "row 10: subject 'p0.' is another spelling"),
        (with_cell("clamp", "maybe"), "row 10: clamp 'maybe' is not 1, 0"),
        (with_cell("perturbation", None), "row 10: perturbation is missing outside a clamp"),
        (DATA.replace("P1", "Mean"), "'mean' is no person"),
        (DATA.assign(response=DATA["response"] / 30), "units seem to differ"),
        (DATA.assign(response=DATA["response"] + DATA["perturbation"]), "seem to be errors"),
        (DATA.assign(response=np.nan), "every response is empty"),
        (RAMP.assign(response=RAMP["response"] + RAMP["perturbation"]), "seem to be errors"),
        (
            DATA.assign(response=DATA["response"] / 30, perturbation=DATA["perturbation"] / 5),
            "units seem",
        ),
        (with_cell("response", 999), "row 10: response '999' seems to be a code"),
        (with_cell("response", -99), "row 10: response '-99' seems to be a code"),
        (DATA.assign(response=DATA["response"] + 90), "responses begin at about (89|90)"),
        (wide(DATA).assign(cycle=np.arange(232) // 8), "'cycle' does not seem to be one"),
        (wide(DATA).assign(group_avg=lambda data: data["P0"]), "'group_avg' does not seem"),
        (wide(DATA).assign(Average=1.5), "'Average' does not seem to be one"),
        (wide(DATA).assign(side=np.resize([1, 2], 232)), "'side' does not seem to be one"),
        (DATA.assign(cue=DATA["trial"] % 9), "9 kinds of cue"),
        (FORMS["in named blocks"](DATA)[::-1], "number the blocks"),
        (DATA[:0], "no trials under the header"),
        ([1, 2], "a file or a DataFrame"),
    ],
)
def test_bad_data_are_refused_with_the_cause_before_anything_is_written(data, message, tmp_path):
    with pytest.raises(InputError, match=message):
        fit(data, out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_two_commands_go_from_a_file_to_the_arm(tmp_path):
    DATA.replace("P2", "=cmd()").to_csv(tmp_path / "lab.csv", index=False)
    done = python(
        *[
            "-m",
            "sensorimotor",
            "fit",
            "lab.csv",
            "-m",
            "two-rate",
            "-m",
            "single-rate",
            "--out",
            "fits",
        ],
        cwd=tmp_path,
    )
    assert "oppose" in done.stdout
    table = pd.read_csv(tmp_path / "fits" / "fits.csv")
    assert list(table)[:9] == ["subject", "model", "rmse", "log_likelihood", "bic", *TRUE]
    assert list(table["subject"].unique()) == ["P0", "P1", "'=cmd()", "mean"]
    command = "-m sensorimotor compare ForceField --protocol fits/protocol.csv --subjects 4"
    python(
        *f"{command} -c fits -c fits:model=single-rate,subject=P1 --out arm".split(), cwd=tmp_path
    )
    arm = pd.read_csv(tmp_path / "arm" / "trials.csv").query("controller == 'fits'")
    people = DATA.groupby("trial")["response"].mean()
    assert (np.degrees(arm.groupby("trial")["hand_angle"].mean()) - people).std() < 1


def test_a_fit_to_a_force_field_runs_on_the_arm_from_python():
    data = DATA.assign(perturbation=DATA["perturbation"] / 30, response=DATA["response"] / 30)
    fits = fit(data)
    results = compare(
        "ForceField", {"fit": fits.controller()}, protocol=fits.protocol(), subjects=4
    )
    people = -data.groupby("trial")["response"].mean().to_numpy()
    assert (
        np.nanmax(np.abs(results.table("fit", "force_compensation").mean(axis=0) - people)) < 0.08
    )


def test_a_workbook_serves_as_a_protocol(tmp_path):
    pd.DataFrame({"Field": ["null", "curl"], "Strength": [0, 6.5]}).to_excel(
        tmp_path / "p.xlsx", index=False
    )
    assert load_protocol(tmp_path / "p.xlsx", "ForceField").options[1] == {
        "field": "curl",
        "strength": 6.5,
    }


@pytest.mark.skipif("TWO_RATE_DATA" not in os.environ, reason="needs 't Hart and Henriques's file")
def test_the_published_data_give_the_reference_fit():
    table = fit(Path(os.environ["TWO_RATE_DATA"])).table.query("subject == 'mean'")
    np.testing.assert_allclose(table["rmse"], [5.99, 1.97], atol=0.005)
    np.testing.assert_allclose(table[list(TRUE)].iloc[1], [0.686, 0.421, 0.9986, 0.073], atol=5e-4)
