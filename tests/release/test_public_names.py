"""No name, argument, operator or flag of a release is lost, and a planted loss is noticed."""

import sys
import sysconfig

import pytest

import headrace
from headrace import fn, types

from . import fixtures
from .surface import command_line, losses, operators, python_names, python_objects

FIRST = fixtures.FOLDER / "0.1.0"
# The plug-ins that cannot be imported without a framework.
FRAMEWORKS = {"headrace.plugin.jax": "jax", "headrace.plugin.pytorch": "torch"}


def framework_of(name):
    return next((FRAMEWORKS[module] for module in FRAMEWORKS if name.startswith(module)), None)


def python_losses(release, framework=None):
    table = fixtures.read_table(release / "python.json")
    released = {name: table[name] for name in table if framework_of(name) == framework}
    assert released
    return losses(released, python_names.describe_again(released))


@pytest.mark.parametrize("framework", [None, *FRAMEWORKS.values()])
def test_no_python_name_or_argument_is_lost(release, framework):
    if framework:
        pytest.importorskip(framework)
    assert python_losses(release, framework) == []


@pytest.mark.parametrize("framework", [None, "torch"])
def test_no_attribute_of_an_object_is_lost(release, framework, in_data_folder, gpu):
    if framework:
        pytest.importorskip(framework)
    objects = python_objects.pytorch_objects() if framework else python_objects.core_objects()
    table = fixtures.read_table(release / "objects.json")
    released = {name: table[name] for name in table if ("PyTorch" in name) == bool(framework)}
    assert released
    assert losses(released, python_objects.describe(objects)) == []


@pytest.mark.parametrize("module", ["headrace", *FRAMEWORKS])
def test_importing_everything_hides_nothing_that_it_did_not_hide_before(module):
    if module in FRAMEWORKS:
        pytest.importorskip(FRAMEWORKS[module])
    names = {"fn": fn, "sysconfig": sysconfig}
    exec(f"from {module} import *", {}, imported := dict(names))
    assert imported.items() >= names.items()


def test_no_operator_or_argument_is_lost(release, library):
    released = fixtures.read_table(release / "operators.json")
    assert losses(released, operators.describe(library)) == []


def test_no_subcommand_or_flag_is_lost(release):
    released = fixtures.read_table(release / "command-line.json")
    assert losses(released, command_line.describe()) == []


def planted_losses(prefix):
    """Those of the first release's names that start with `prefix`."""
    table = fixtures.read_table(FIRST / "python.json")
    released = {name: table[name] for name in table if name.startswith(prefix)}
    return losses(released, python_names.describe_again(released))


def test_a_lost_module_is_noticed(monkeypatch):
    monkeypatch.delattr(headrace, "distributed")
    monkeypatch.setitem(sys.modules, "headrace.distributed", None)
    assert "headrace.distributed is gone" in planted_losses("headrace.distributed")


def test_a_lost_name_or_a_changed_constant_is_noticed(monkeypatch):
    monkeypatch.setattr(types, "RGB", types.BGR)
    monkeypatch.delattr(types, "NHWC")
    assert planted_losses("headrace.types") == [
        "headrace.types.NHWC is gone",
        "headrace.types.RGB has lost: equals DALIImageType 0",
    ]


def test_a_lost_method_is_noticed(monkeypatch):
    monkeypatch.setattr(headrace, "DataNode", type("DataNode", (), {}))
    found = planted_losses("headrace.DataNode")
    assert {f"headrace.DataNode.{name} is gone" for name in ("gpu", "__eq__")} <= set(found)


@pytest.mark.parametrize(
    ("checkpoint", "expected"),
    [
        (lambda self: 0, ["(filename) is gone"]),
        (lambda self, path=None: 0, ["(filename) is gone"]),
        (lambda self, added=0, filename=None: 0, ["(filename) has lost: position 0"]),
        (lambda self, *, filename=None: 0, ["(filename) has lost: position 0"]),
        (lambda self, filename=None, /: 0, ["(filename) has lost: keyword"]),
        (lambda self, filename="state": 0, ["(filename) has lost: default None"]),
        (lambda self, filename=None, *, added: 0, ["(added) is new and required"]),
        (lambda self, filename=None, added=0, *, other=0: 0, []),
    ],
)
def test_a_changed_argument_is_noticed_and_an_added_one_allowed(checkpoint, expected, monkeypatch):
    name = "headrace.Pipeline.checkpoint"
    monkeypatch.setattr(checkpoint, "__module__", "headrace")
    monkeypatch.setattr(headrace.Pipeline, "checkpoint", checkpoint)
    assert planted_losses(name) == [name + line for line in expected]


def test_a_lost_keyword_of_an_operator_is_noticed(monkeypatch):
    def flip(*inputs, whole=fn.flip, **keywords):
        return whole(*inputs, **{name.replace("vertical", "lost"): None for name in keywords})

    monkeypatch.setattr(fn, "flip", flip)
    assert planted_losses("headrace.fn.flip") == ["headrace.fn.flip has lost: takes vertical"]


def test_a_lost_attribute_is_noticed():
    released = {"a batch's info": fixtures.read_table(FIRST / "objects.json")["a batch's info"]}
    today = python_objects.describe({"a batch's info": type("Info", (), {"iteration": 0})()})
    assert losses(released, today) == ["a batch's info has lost: epoch_idx"]


def test_a_loss_from_the_librarys_operators_is_noticed(library):
    """The library cannot be changed from here, so the release is given more than it had."""
    released = fixtures.read_table(FIRST / "operators.json")
    released |= {"made_up": [], "flip(made_up)": [], "flip(vertical)": ["default [7.0]"]}
    del released["cast(dtype)"]
    assert set(losses(released, operators.describe(library))) >= {
        "made_up is gone",
        "flip(made_up) is gone",
        "flip(vertical) has lost: default [7.0]",
        "cast(dtype) is new and required",
    }


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("\n    info", "\n", "headrace info is gone"),
        ("--max-pixels", "--most-pixels", "headrace check(--max-pixels) is gone"),
        ("--json", "--json FILE", "headrace check(--json) has lost: takes no value"),
        ("tfrecord,", "", "headrace check(--kind) has lost: may be tfrecord"),
        ("[--root ROOT]", "--root ROOT", "headrace check(--root) has lost: optional"),
        ("[folder]", "folder", "headrace demo(operand 0) has lost: optional"),
    ],
)
def test_a_loss_from_the_command_line_is_noticed(old, new, expected):
    today = command_line.describe(lambda *words: command_line.read_help(*words).replace(old, new))
    assert expected in losses(fixtures.read_table(FIRST / "command-line.json"), today)
