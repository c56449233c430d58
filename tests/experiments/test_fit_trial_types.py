"""`fit` reads each type of trial as the lab meant it, or refuses it and names the option."""

import re
import unicodedata
from zipfile import ZipFile

import numpy as np
import openpyxl
import pandas as pd
import pytest

from sensorimotor import InputError
from sensorimotor.experiments import compare, fit, load_protocol

RETENTION, RATE = 0.98, 0.08


def simulate(perturbations, clamp_errors, subjects=6, noise=0.02, signs=(1,)):
    """An independent single-rate learner. NaN in `clamp_errors` is no clamp."""
    generator, tables, scale = np.random.default_rng(0), [], np.abs(perturbations).max()
    for subject in range(subjects):
        state, states, sign = 0.0, [], signs[subject % len(signs)]
        for perturbation, clamp_error in zip(perturbations, clamp_errors, strict=True):
            states.append(state)
            error = perturbation - state if np.isnan(clamp_error) else clamp_error
            state = RETENTION * state + RATE * error
        table = {
            "subject": f"S{subject}",
            "trial": 1 + np.arange(len(states)),
            "perturbation": sign * np.asarray(perturbations, float),
            "clamp": 1 - np.isnan(clamp_errors),
            "response": -sign * generator.normal(states, noise * scale),
        }
        tables.append(pd.DataFrame(table))
    return pd.concat(tables, ignore_index=True).round(4)


def simulate_blocks(*blocks, **keywords):
    """Each block is a perturbation, a clamp's error or NaN, and a number of trials."""
    perturbations, clamp_errors, lengths = zip(*blocks, strict=True)
    return simulate(np.repeat(perturbations, lengths), np.repeat(clamp_errors, lengths), **keywords)


def assert_recovers(data, **keywords):
    fits = fit(data, ["single-rate"], **keywords)
    for row in fits.table.itertuples():
        assert row.retention == pytest.approx(RETENTION, abs=0.006)
        assert row.rate == pytest.approx(RATE, rel=0.25)
    return fits


WASHOUT = simulate_blocks((0, np.nan, 20), (30, np.nan, 100), (0, 0, 60))
PROBES = simulate(np.ones(250), np.where(np.arange(1, 251) % 10, np.nan, 0))


@pytest.mark.parametrize("offset", [1.75, 3.5, -15, 45])
def test_offset_clamp_is_fitted_and_runs_on_the_arm(offset):
    data = simulate_blocks(
        (0, np.nan, 20),
        (offset, offset, {45: 8, -15: 12}.get(offset, 100)),
        (0, 0, 40),
        signs=(1, -1),
    )
    with pytest.raises(InputError, match=rf"row 22: .*{offset}.*--clamp offset"):
        fit(data)
    fits = assert_recovers(data, clamp="offset")
    assert f"rotation of {abs(offset)} degrees" in fits.notes[-1]
    results = compare(
        "ForceField", {"fit": fits.controller()}, protocol=fits.protocol(), subjects=8
    )
    expected = fits.predictions.query("subject == 'mean'")["single-rate"]
    angles = np.degrees(results.table("fit", "hand_angle").mean(axis=0))
    assert np.sqrt(np.mean((angles - expected) ** 2)) < 0.1 * expected.abs().max()


def test_offset_clamp_of_the_learnt_rotation_is_refused():
    data = simulate_blocks((0, np.nan, 20), (30, np.nan, 60), (30, 30, 30), (0, 0, 30))
    with pytest.raises(InputError, match="--clamp offset"):
        fit(data)
    assert_recovers(data, clamp="offset")


@pytest.mark.parametrize(
    "data", [PROBES, simulate_blocks((0, np.nan, 20), (30, np.nan, 60), (30, 0, 60))]
)
def test_block_labels_on_clamp_trials_keep_their_result(data):
    unlabelled = data.assign(perturbation=data["perturbation"] * (1 - data["clamp"]))
    pd.testing.assert_frame_equal(assert_recovers(data).table, assert_recovers(unlabelled).table)


def test_file_of_only_channel_trials():
    data = PROBES[PROBES["clamp"] == 1]
    with pytest.raises(InputError, match="--clamp zero"):
        fit(data)
    complete = PROBES.assign(response=PROBES["response"].where(PROBES["clamp"] == 1))
    pd.testing.assert_frame_equal(
        fit(data, ["single-rate"], clamp="zero").table, fit(complete, ["single-rate"]).table
    )
    assert fit(data, ["single-rate"], clamp="zero").table["rate"].iloc[-1] == pytest.approx(
        RATE, rel=0.1
    )
    with pytest.raises(InputError, match="perturbation changes somewhere"):
        fit(
            data.assign(perturbation=data["trial"] > 50).astype({"perturbation": int}), clamp="zero"
        )


def test_file_of_only_channel_trials_at_random():
    is_channel = np.random.default_rng(0).random(250) < 0.3
    data = simulate(np.ones(250), np.where(is_channel, 0, np.nan))
    assert_recovers(data[data["clamp"] == 1], clamp="zero")


@pytest.mark.parametrize("is_labelled", [False, True])
def test_gap_after_a_channel_trial_is_not_a_clamp(is_labelled):
    data = PROBES.assign(
        perturbation=PROBES["perturbation"] * (1 - PROBES["clamp"] * (not is_labelled))
    )
    assert_recovers(data[(data["trial"] % 10).isin([9, 0]) | (data["trial"] == 1)])


@pytest.mark.parametrize("values", [(1, 0), ("yes", "no"), ("Endpoint", "None")])
@pytest.mark.parametrize("label", [0, 30, np.nan])
def test_feedback_column(values, label):
    has_feedback = WASHOUT["clamp"] == 0
    data = WASHOUT.drop(columns="clamp").assign(
        feedback=np.where(has_feedback, *values),
        perturbation=WASHOUT["perturbation"].where(has_feedback, label),
    )
    assert_recovers(data)
    with pytest.raises(InputError, match="--clamp offset applies to no trial"):
        fit(data, clamp="offset")


@pytest.mark.parametrize(
    ("heading", "values"),
    [
        ("trial_type", ("No feedback", "normal")),
        ("no_cursor", (1, 0)),
        ("vision", (0, 1)),
        ("clampi", (1, 0)),
    ],
)
def test_unused_column_of_trial_types_is_refused(heading, values):
    data = WASHOUT.assign(**{heading: np.where(WASHOUT["clamp"], *values)})
    assert_recovers(data)
    with pytest.raises(InputError, match=f"row 122: {heading} .* seems to mark a type of trial"):
        fit(data.drop(columns="clamp"))


@pytest.mark.parametrize("code", [360, -999, 99])
def test_code_in_the_perturbation_column(code):
    data = WASHOUT.drop(columns="clamp").assign(
        perturbation=WASHOUT["perturbation"].mask(WASHOUT["clamp"] == 1, code),
        response=WASHOUT["response"].mask(WASHOUT["trial"] == 50, code),
    )
    with pytest.raises(InputError, match=f"row 122: .*--missing-code {code}"):
        fit(data)
    assert assert_recovers(data, missing_code=code).table["trials"][0] == 179


def test_fit_that_identifies_nothing_is_an_error():
    with pytest.raises(InputError, match="no trial has a perturbation"):
        fit(WASHOUT.assign(perturbation=0))
    with pytest.raises(InputError, match="identify no parameter of single-rate or two-rate"):
        fit(WASHOUT.assign(perturbation=30 * (WASHOUT["trial"] == 180), clamp=0), response_scale=1)
    with pytest.raises(InputError, match="no subject has enough responses"):
        fit(WASHOUT[WASHOUT["trial"].between(18, 25)])


def test_subject_who_identifies_nothing_is_not_ranked_or_offered():
    control = simulate_blocks((1, 0, 180), subjects=1).assign(subject="control", perturbation=0)
    fits = fit(pd.concat([WASHOUT, control]))
    assert fits.table.query("subject == 'control'")["bic"].isna().all()
    assert "of 6 people" in fits.headlines()[0]
    with pytest.raises(InputError, match="'control'"):
        fits.controller(subject="control")


@pytest.mark.parametrize(
    "data",
    [
        WASHOUT.rename(columns={"trial": "trialno"}),
        WASHOUT.rename(columns={"trial": "TN", "subject": "SN"}),
        WASHOUT.rename(columns={"trial": "Trial No.", "response": "hand.angle"}),
        WASHOUT.drop(columns="trial"),
    ],
)
def test_common_headings(data):
    pd.testing.assert_frame_equal(assert_recovers(data).table, assert_recovers(WASHOUT).table)


@pytest.mark.parametrize(
    ("data", "role"),
    [
        (WASHOUT.rename(columns={"trial": "Versuch"}).sample(frac=1, random_state=0), "trial"),
        (WASHOUT.drop(columns="trial").rename(columns={"subject": "Proband"}), "subject"),
    ],
)
def test_row_order_is_not_trusted_against_an_unused_column(data, role):
    with pytest.raises(InputError, match=f"--column {role}=HEADING"):
        fit(data)


def test_repeated_subject_name_without_trial_numbers_is_refused():
    data = WASHOUT.drop(columns="trial").replace({"S3": "S0"})
    with pytest.raises(InputError, match="row 542: subject 'S0' returns"):
        fit(data)


def test_one_name_in_two_unicode_forms_is_one_subject():
    names = np.resize([unicodedata.normalize(form, "Zoë") for form in ("NFC", "NFD")], len(WASHOUT))
    data = WASHOUT.assign(subject=WASHOUT["subject"].mask(WASHOUT["subject"] == "S0", names))
    assert assert_recovers(data).table["subject"][0] == "Zoë"


def write_workbook(path, table, edit):
    table.to_excel(path, index=False)
    book = openpyxl.load_workbook(path)
    edit(book.active)
    book.save(path)
    return path


def test_merged_cells_hold_their_value_throughout(tmp_path):
    def merge(sheet):
        sheet.merge_cells("A2:A181")
        sheet.merge_cells("C22:C121")

    data = WASHOUT.assign(perturbation=WASHOUT["perturbation"].mask(WASHOUT["clamp"] == 1)).drop(
        columns="clamp"
    )
    path = write_workbook(tmp_path / "data.xlsx", data, merge)
    pd.testing.assert_frame_equal(assert_recovers(path).table, assert_recovers(data).table)
    protocol = pd.DataFrame({"field": ["null"] * 2, "strength": [1, 2]})
    path = write_workbook(
        tmp_path / "protocol.xlsx", protocol, lambda sheet: sheet.merge_cells("A2:A3")
    )
    assert load_protocol(path, "ForceField").options[1] == {"field": "null", "strength": 2}


def test_formula_with_a_stored_value_is_read(tmp_path):
    pd.DataFrame({"field": ["curl"], "strength": ["=3*2"]}).to_excel(tmp_path / "raw.xlsx")
    with ZipFile(tmp_path / "raw.xlsx") as raw, ZipFile(tmp_path / "saved.xlsx", "w") as saved:
        for name in raw.namelist():
            content = re.sub(rb"</f><v ?(/>|></v>)", b"</f><v>6</v>", raw.read(name))
            saved.writestr(name, content.replace(b'fullCalcOnLoad="1"', b""))
    assert load_protocol(tmp_path / "saved.xlsx", "ForceField").options[0]["strength"] == 6


@pytest.mark.parametrize(("value", "message"), [("#REF!", "#REF!"), ("=3*10", "no stored value")])
def test_cell_without_a_value_is_not_taken_for_empty(value, message, tmp_path):
    data = WASHOUT.drop(columns="clamp")
    path = write_workbook(tmp_path / "data.xlsx", data, lambda sheet: sheet.cell(30, 3, value))
    with pytest.raises(InputError, match=f"row 30: perturbation.*{message}"):
        fit(path)
    protocol = pd.DataFrame({"field": ["curl"] * 2, "strength": [1, value]})
    protocol.to_excel(tmp_path / "protocol.xlsx", index=False)
    with pytest.raises(InputError, match=f"row 3: .*strength.*{message}"):
        compare("ForceField", ["lqg"], protocol=tmp_path / "protocol.xlsx")
