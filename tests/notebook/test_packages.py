"""Each way of getting fitbook works once the checkout is gone. They share cargo's folder, so polars is built once."""

import os
import shutil
import subprocess
import sys
import tarfile
from pathlib import Path

import pytest
from conftest import LECTURES, require
from kernels import ROOT

# Cargo takes profiles from the top of a workspace alone, and other ones would build every dependency again.
PROFILES = "[profile.release]" + (ROOT / "Cargo.toml").read_text().split("[profile.release]")[1]


def run(*command, cwd, **changes):
    done = subprocess.run(command, cwd=cwd, env=os.environ | changes, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """A folder with the binary from git, the packaged crates and a wheel, all from a checkout that is then deleted."""
    require(os.environ.get("FITBOOK_BUILD_DIR"), "the shared build folder that scripts/test sets up")
    folder = tmp_path_factory.mktemp("packages")
    checkout, target = folder / "checkout", Path(os.environ["CARGO_TARGET_DIR"])
    for name in run("git", "ls-files", "--cached", "--others", "--exclude-standard", cwd=ROOT).splitlines():
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, checkout / name)
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", "-c", "user.name=test", "-c", "user.email=test@example.com", "commit", "-m", "All", cwd=checkout)

    cargo_home = Path(os.environ.get("CARGO_HOME", Path.home() / ".cargo"))
    clones = set(cargo_home.glob("git/*/checkout-*"))
    run("cargo", "install", "--locked", "--git", checkout.as_uri(), "fitbook-cli", "--root", folder / "git", cwd=folder)
    run("maturin", "build", "--release", "--locked", "--out", folder / "wheel", cwd=checkout)
    run("scripts/package", cwd=checkout)
    for crate in (target / "package").glob("*.crate"):
        with tarfile.open(crate) as archive:
            archive.extractall(folder / "crates", filter="data")
    # Packaged files all bear one old date, so cargo would take an earlier run's build for theirs.
    for path in (folder / "crates").rglob("*"):
        path.touch()
    for gone in [checkout, *(set(cargo_home.glob("git/*/checkout-*")) - clones)]:
        shutil.rmtree(gone)
    yield folder
    shutil.rmtree(folder)


def assert_runs_the_lectures(binary, folder):
    # The toolkit's source is unpacked over the tests' own copy, which leaves cargo only what differs to compile.
    (folder / "home").mkdir()
    (folder / "home/build").symlink_to(Path(os.environ["FITBOOK_HOME"]) / "build")
    (folder / "source.tar").write_bytes(subprocess.check_output([binary, "source"]))
    with tarfile.open(folder / "source.tar") as archive:
        archive.extractall(folder / "source", filter="data")
    run(binary, "render", "source/notebooks", cwd=folder, FITBOOK_HOME=str(folder / "home"))
    assert {page.stem for page in (folder / "rendered").iterdir()} == {"index", *(lecture.stem for lecture in LECTURES)}
    shutil.rmtree(folder / "home")


def test_cargo_install_from_git(built, tmp_path):
    assert_runs_the_lectures(built / "git/bin/fitbook", tmp_path)


def test_pip_install_of_a_wheel(built, tmp_path):
    wheel = next((built / "wheel").glob("*.whl"))
    run(sys.executable, "-m", "pip", "install", "--no-index", "--target", tmp_path / "site", wheel, cwd=tmp_path)
    assert_runs_the_lectures(tmp_path / "site/bin/fitbook", tmp_path)


def test_cargo_install_from_the_packaged_crates(built, tmp_path):
    crates = {path.name.rsplit("-", 1)[0]: path for path in (built / "crates").glob("fitbook*")}
    patches = "".join(
        f'fitbook-{name} = {{ path = "{crates[f"fitbook-{name}"]}" }}\n' for name in ["session", "kernel", "render"]
    )
    command = crates["fitbook-cli"]
    (command / ".cargo").mkdir()
    (command / ".cargo/config.toml").write_text(f"[patch.crates-io]\n{patches}\n{PROFILES}")
    run("cargo", "update", "--workspace", cwd=command)
    run("cargo", "install", "--locked", "--path", ".", "--root", tmp_path, cwd=command)
    assert_runs_the_lectures(tmp_path / "bin/fitbook", tmp_path)


def test_the_packaged_library_as_an_ordinary_dependency(built, tmp_path):
    library = next((built / "crates").glob("fitbook-[0-9]*"))
    manifest = f'[package]\nname = "program"\nedition = "2024"\n[dependencies]\nfitbook = {{ path = "{library}" }}\n'
    (tmp_path / "Cargo.toml").write_text(manifest + PROFILES)
    shutil.copy(ROOT / "Cargo.lock", tmp_path)
    (tmp_path / "src").mkdir()
    (tmp_path / "src/main.rs").write_text(
        "use fitbook::prelude::*;\n"
        'fn main() -> Result<()> { show(Linear::new("score ~ gdp").fit(&datasets::happiness()?)?); Ok(()) }'
    )
    assert "gdp          2.1842" in run("cargo", "run", "--release", cwd=tmp_path)
