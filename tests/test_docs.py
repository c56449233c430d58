import re

import pytest

from docs.tables import regenerated
from tests.experiments.test_fit import simulated
from tests.helpers import ROOT, python

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def by_name(path):
    return path.name


def blocks(page, language):
    return re.findall(
        rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), flags=re.DOTALL
    )


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_a_page_is_current_and_its_links_and_python_work(page, tmp_path):
    text = page.read_text(encoding="utf-8")
    assert regenerated(text) == text, "run make docs"
    for link, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", text):
        target = page.parent / link if link else page
        assert target.exists(), link
        if anchor:
            headings = re.findall(
                r"^#+ (.*)", target.read_text(encoding="utf-8"), flags=re.MULTILINE
            )
            assert anchor in [
                re.sub(r"[^\w-]", "", each.lower().replace(" ", "-")) for each in headings
            ]
    if snippets := blocks(page, "python"):
        python("-c", "\n".join(snippets), cwd=tmp_path)


def shortened(command):
    """The same command, with less of the same work."""
    verb, env = [*command.split(), ""][:2]
    if verb == "reproduce":
        return command.replace(" all ", " object-context ")
    trials = "" if "--protocol" in command or "--study" in command else " --trials 1"
    small = (
        "--hyper population=4" if "--algo ga" in command else "--hyper n_envs=4 --hyper n_steps=8"
    )
    more = {
        "compare": f"--subjects 2{trials}",
        "show": "--trials 1",
        "train": "" if "--resume" in command else f"--steps 64 {small}",
    }
    brief = "--set time_limit=2" if env in ("WhiskerArena", "DelayedCatch") else ""
    return f"{re.sub(r'--hyper generations=[0-9]+', '', command)} {more.get(verb, '')} {brief}"


@pytest.mark.parametrize("page", PAGES, ids=by_name)
def test_the_commands_and_files_on_a_page_work(page, run, tmp_path):
    simulated().to_csv(tmp_path / "reaches.csv", index=False)
    lines = "".join(blocks(page, "sh")).replace("\\\n", "").splitlines()
    commands = [
        each.removeprefix("sensorimotor ") for each in lines if each.startswith("sensorimotor ")
    ]
    for text in blocks(page, "toml"):
        (tmp_path / "file.toml").write_text(text)
        uses = {
            "[[object]]": "WhiskerArena -c slam --set layout=file.toml",
            "[sweep]": "--study file.toml",
        }
        use = next(
            (each for key, each in uses.items() if key in text),
            "ForceField -c lqg --protocol file.toml",
        )
        commands.append(f"compare {use}")
    for command in commands:
        status, _, error = run(f"{shortened(command.partition('#')[0])}")
        assert status == 0, f"{command}\n{error}"


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/*.py")), ids=by_name)
def test_an_example_runs(example, tmp_path):
    assert python(example, cwd=tmp_path).stdout
