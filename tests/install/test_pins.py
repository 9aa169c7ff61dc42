import runpy
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SUPPORTED = runpy.run_path(ROOT / ".ci/supported.py")
MINORS = range(SUPPORTED["OLDEST"][1], SUPPORTED["NEWEST"][1] + 1)


@pytest.mark.parametrize("minor", MINORS)
@pytest.mark.parametrize(("system", "machine"), SUPPORTED["SYSTEMS"])
def test_the_pins_have_wheels_and_meet_the_dependencies(run, tmp_path, system, machine, minor):
    release = [str(number) for number in SUPPORTED["SYSTEMS"][system, machine]]
    target = {"Linux": f"{machine}-manylinux_{'_'.join(release)}", "Darwin": "aarch64-apple-darwin"}
    run(
        *(sys.executable, "-m", "uv", "pip", "install", "--dry-run", "--target", tmp_path),
        *("--python-platform", target[system], "--python-version", f"3.{minor}"),
        *("--only-binary", ":all:", "--all-extras", "-r", "pyproject.toml"),
        *("-r", "requirements.txt"),
        MACOSX_DEPLOYMENT_TARGET=f"{release[0]}.0",
    )


def test_pip_accepts_the_same_pythons_as_make():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    assert project["requires-python"] == f">=3.{MINORS.start},<3.{MINORS.stop}"
