"""The cases are ready for the next release to record."""

import pytest

from . import batches, fixtures
from .cases import operators, readers, saving
from .surface import operators as library_operators

pytestmark = pytest.mark.usefixtures("in_data_folder")

CASES = operators.CASES | readers.CASES


def unrecorded(cases, table):
    tables = [fixtures.read_table(release / f"{table}.json") for release in fixtures.releases()]
    return sorted(set(cases).difference(*tables))


def test_every_random_operator_and_reader_has_a_case(library):
    wanted = {
        name
        for name, traits in library_operators.describe(library).items()
        if {"is random", "is a reader"} & set(traits) and not name.startswith("_")
    }
    assert {"random.uniform", "readers.file"} < wanted
    assert wanted - {name.partition(":")[0] for name in CASES} == set()


@pytest.mark.parametrize("name", unrecorded(CASES, "random"))
def test_a_new_case_follows_its_seed_on_both_devices(name, gpu, monkeypatch):
    lines = CASES[name]("cpu")
    assert CASES[name]("gpu") == lines
    if name.endswith((": pipeline seed", ": shuffled")):
        monkeypatch.setattr(batches, "SEED", batches.SEED + 1)
        assert CASES[name]("cpu") != lines


@pytest.mark.parametrize(
    "name",
    unrecorded(saving.CHECKPOINTS, "checkpoints") + unrecorded(saving.PIPELINES, "pipelines"),
)
def test_a_new_state_resumes(name, gpu):
    case = (saving.CHECKPOINTS | saving.PIPELINES)[name]
    data, lines = case.save()
    assert case.resume(data, "gpu") == lines
