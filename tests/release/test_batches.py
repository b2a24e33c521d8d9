"""Fixed seeds give the batches that each release gave, and what it saved goes on as it did."""

import importlib
import json

import numpy as np
import pytest

from . import batches, fixtures
from .cases import augmentation, operators, readers, saving

pytestmark = pytest.mark.usefixtures("in_data_folder")

CASES = operators.CASES | readers.CASES | augmentation.CASES


def each_case(table):
    """Runs a test for each case that a release has in one of its tables."""
    return pytest.mark.parametrize(
        ("release", "name", "expected"),
        [
            pytest.param(release, name, lines, id=f"{release.name}: {name}")
            for release in fixtures.releases()
            for name, lines in fixtures.read_table(release / f"{table}.json").items()
        ],
    )


@pytest.fixture
def loader():
    """The loader's cases, which need torchvision."""
    pytest.importorskip("torchvision")
    return importlib.import_module(".cases.loader", __package__)


@each_case("random")
def test_a_seed_gives_the_same_batches(release, name, expected, device):
    assert CASES[name](device) == expected


@each_case("checkpoints")
def test_a_checkpoint_resumes(release, name, expected, device):
    if name.startswith("iterator"):
        pytest.importorskip("torch")
    assert saving.CHECKPOINTS[name].resume(fixtures.read_state(release, name), device) == expected


@each_case("pipelines")
def test_a_saved_or_pickled_pipeline_loads(release, name, expected, gpu):
    assert saving.PIPELINES[name].resume(fixtures.read_state(release, name), None) == expected


@each_case("loader")
def test_the_loader_draws_the_same_transforms(release, name, expected, loader):
    for device in loader.devices():
        assert loader.CASES[name](device) == expected, device


@each_case("loader-states")
def test_a_loader_state_resumes(release, name, expected, loader):
    state = fixtures.read_state(release, name)
    for device in loader.devices():
        assert loader.STATES[name].resume(state, device) == expected, device


def operators_with(release, trait):
    table = fixtures.read_table(release / "operators.json")
    return {name for name, traits in table.items() if trait in traits}


def operators_of(saved_pipeline):
    return {node["op"] for node in json.loads(saved_pipeline)["nodes"]}


def test_every_random_operator_has_a_case(release):
    random = operators_with(release, "is random")
    recorded = {name.partition(":")[0] for name in fixtures.read_table(release / "random.json")}
    assert "random.uniform" in random
    assert {name for name in random if not name.startswith("_")} - recorded == set()


def test_every_random_operator_of_the_loader_has_a_case(release, loader):
    """Their names start with an underscore, and a loader's state lists those that it uses."""
    used = set()
    for name in fixtures.read_table(release / "loader-states.json"):
        state = loader.load_state(fixtures.read_state(release, name))
        used |= {node["operator"] for node in state["graph"]}
    private = {name for name in operators_with(release, "is random") if name.startswith("_")}
    assert private
    assert private - used == set()


def test_every_reader_is_in_a_checkpoint_and_a_saved_pipeline(release):
    wanted = operators_with(release, "is a reader")
    assert "readers.file" in wanted
    for reader in wanted:
        checkpoint = json.loads(fixtures.read_state(release, f"checkpoint: {reader}"))
        assert reader in {node["operator"] for node in checkpoint["graph"]}
        assert reader in operators_of(fixtures.read_state(release, f"saved: {reader}: cpu"))


def test_another_seed_is_noticed(release, monkeypatch):
    """So the cases do depend on their random streams, and not only on their inputs."""
    monkeypatch.setattr(batches, "SEED", batches.SEED + 1)
    recorded = fixtures.read_table(release / "random.json")
    names = [name for name in recorded if name.endswith((": pipeline seed", ": shuffled"))]
    assert names
    unchanged = [name for name in names if CASES[name]("cpu") == recorded[name]]
    # With no attempt that fits, the window is not random.
    assert [name for name in unchanged if "no attempt fits" not in name] == []


def test_a_line_covers_every_value_shape_and_type():
    first, last = np.zeros(3, np.int32), np.zeros((2, 3), np.float32)
    nudged = last.copy()
    nudged[1, 2] = 1e-30
    variants = [last, nudged, last.reshape(3, 2), last.view(np.int32)]
    assert len({batches.summarize([[first], [first, sample]]) for sample in variants}) == 4
