import numpy as np
import pytest

from sensorimotor import InputError
from sensorimotor.experiments import compare, load_protocol
from sensorimotor.experiments.protocol_files import built_in_protocols

TOML = """
repeats = 2
[conditions]
workspace = "left"
[[block]]
name = "spread"
repeats = 3
shuffle = true
vary = { direction = [0, 1, 2, 3], cue = [-1, 1] }
catch = { every = 4, field = "channel" }
[[block]]
trials = 3
choose.field = ["curl-cw", "curl-ccw"]
"""
CLEAN = (
    "trial,block,field,direction,strength\n1,a,null,90 deg,\n2,b,curl,0.5,13.5\n3,b,channel,-1,2\n"
)
EXPECTED = [("null", np.pi / 2, 13), ("curl", 0.5, 13.5), ("channel", -1, 2)]


def conditions(protocol, subjects=1, **more):
    return compare(
        "ForceField", ["impedance"], subjects=subjects, protocol=protocol, workers=1, **more
    ).conditions


@pytest.fixture
def saved(tmp_path):
    def save(name, text, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", built_in_protocols("ForceField"))
def test_the_built_in_protocols_run(name):
    assert len(conditions(name)) == len(load_protocol(name, "ForceField")) >= 32


def test_blocks_repeat_shuffle_catch_and_choose(saved):
    table = conditions(saved("p.toml", TOML), subjects=6)
    assert table["trial"].max() == 2 * (24 + 3)
    assert set(table["workspace"]) == {"left"}
    spread, chosen = table[table["block"] == "spread"], table[table["block"] == "block 2"]
    passes = (2 * spread["direction"] + (spread["cue"] > 0)).to_numpy().reshape(-1, 8)
    assert (np.sort(passes) == np.arange(8)).all()
    assert len(np.unique(passes, axis=0)) > 30
    caught = (spread["field"] == "channel").to_numpy().reshape(-1, 4)
    assert (caught.sum(axis=1) == 1).all()
    assert caught.any(axis=0).all()
    assert (spread["catch"].to_numpy() == caught.ravel()).all()
    fields = chosen["field"].to_numpy().reshape(-1, 3)
    assert (fields == fields[:, :1]).all()
    assert set(fields.ravel()) == {"curl-cw", "curl-ccw"}


def test_a_protocol_overrides_the_settings_only_where_it_speaks():
    protocol = {"block": [{"field": "null"}, {"cue": 1}]}
    assert conditions(protocol, settings={"field": "viscous"})["field"].tolist() == [
        "null",
        "viscous",
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.upper(),
        CLEAN.replace("strength", "strength,Notes").replace("13.5", "13.5,felt odd"),
        "Field study; block design\n,,,,\n" + CLEAN.replace("\n", "\n,,,,\n\n"),
        CLEAN.replace("\n", ",\n").replace("-1", "\N{MINUS SIGN}1"),
        "\n".join(",".join(f'"{cell}"' for cell in line.split(",")) for line in CLEAN.splitlines()),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(saved, text):
    table = conditions(saved("p.CSV", text))
    assert list(table[["field", "direction", "strength"]].itertuples(index=False)) == EXPECTED


def test_a_point_may_be_one_cell_or_two(saved):
    for text in ('target\n"0.1, -0.05"\n', "target_x,Target Y\n0.1,-0.05\n"):
        assert conditions(saved("p.csv", text))["direction"][0] == pytest.approx(
            np.arctan2(-0.05, 0.1)
        )


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.csv", CLEAN.replace("curl", "curly"), r"p\.csv, row 3: .*did you mean 'curl'"),
        ("p.csv", CLEAN.replace("13.5", "strong"), r"p\.csv, row 3: condition strength='strong'"),
        (
            "p.csv",
            CLEAN.replace("strength", "strenght"),
            r"p\.csv, row 3: .*did you mean 'strength'",
        ),
        (
            "p.csv",
            CLEAN + "\n,Total,,,13.5",
            r"p\.csv, row \d+: 'Total' seems to be a footer",
        ),
        (
            "p.csv",
            CLEAN.replace("13.5", "13,5"),
            r"p\.csv, row 3: '5' in column 6 is under no heading",
        ),
        ("p.csv", CLEAN.replace("13.5", '"1,350"'), r"p\.csv, row 3: '1,350' could be"),
        ("p.csv", CLEAN.replace("90 deg", "90"), r"p\.csv, row 2: .*radians"),
        ("p.csv", CLEAN.replace("3,b", "2,b"), r"p\.csv, row 4: trial 2 comes after trial 2"),
        (
            "p.csv",
            CLEAN.replace("strength", "Field"),
            r"p\.csv, row 1: two columns are named 'field'",
        ),
        ("p.csv", CLEAN.replace("2,b", '2,"b'), r"p\.csv, row \d: unexpected end of data"),
        ("p.csv", CLEAN + "Total,,,,15.5\n", r"p\.csv, row 5: trial 'Total' is not a number"),
        ("p.csv", CLEAN.replace("-1", "(1)"), r"p\.csv, row 4: condition direction='\(1\)'"),
        ("p.csv", "field\n", r"p\.csv: there are no trials"),
        ("p.csv", "", r"p\.csv: no header row"),
        (
            "p.toml",
            TOML.replace("shuffle", "shufle"),
            r"p\.toml, block 1: .*did you mean 'shuffle'",
        ),
        ("p.toml", TOML.replace("curl-cw", "cw"), r"p\.toml, block 2: .*unknown field 'cw'"),
        ("p.toml", TOML.replace("trials = 3", "trials = 0"), r"p\.toml, block 2: key trials=0"),
        ("p.toml", TOML.replace("trials = 3", "trials = "), r"p\.toml: .*line 12"),
        ("p.toml", TOML.replace("every = 4", "every = 40"), r"p\.toml, block 1: catch\.every"),
        (
            "p.toml",
            TOML.replace("repeats = 2", "repeats = 99999"),
            r"p\.toml: .* more than the limit",
        ),
        ("p.toml", "", r"p\.toml: key 'block' is missing"),
        ("p.xml", "", r"p\.xml: a protocol file must be"),
    ],
)
def test_a_broken_protocol_names_the_file_the_place_and_the_cause(saved, name, text, message):
    with pytest.raises(InputError, match=message):
        conditions(saved(name, text))


def test_a_missing_file_another_encoding_and_an_unknown_name_are_explained(saved):
    for source, message in [
        ("nowhere.csv", "nowhere.csv: No such file"),
        (saved("p.csv", CLEAN, "utf-16"), "not UTF-8"),
        ("adaption", "did you mean 'adaptation'"),
    ]:
        with pytest.raises(InputError, match=message):
            load_protocol(source, "ForceField")
