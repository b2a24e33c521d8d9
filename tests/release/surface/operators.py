"""The operators and their arguments, as the C library describes them.

Those whose names start with an underscore count too, since saved pipelines hold them.
"""

import ctypes as c
import itertools


def _fields(kind, *names):
    return [(name, kind) for name in names]


class _Operator(c.Structure):
    """The first release's hr_operator_info."""

    _fields_ = (
        ("size", c.c_size_t),
        *_fields(c.c_char_p, "name", "help"),
        *_fields(c.c_int, "min_inputs", "max_inputs", "outputs", "parameter_count"),
        *_fields(c.c_bool, "runs_on_gpu", "runs_mixed", "is_random", "is_reader"),
        ("extra_inputs_add_outputs", c.c_bool),
    )


class _Parameter(c.Structure):
    """The first release's hr_parameter_info."""

    _fields_ = (
        ("size", c.c_size_t),
        *_fields(c.c_char_p, "name", "help"),
        ("type", c.c_int),
        *_fields(c.c_bool, "is_list", "is_per_sample", "is_required", "is_ignored"),
        ("default_numbers", c.POINTER(c.c_double)),
        ("default_count", c.c_int),
        ("default_string", c.c_char_p),
        ("adds_outputs", c.c_int),
        ("is_shaped", c.c_bool),
    )


def _listed(function, kind, *leading):
    function.restype = c.c_bool
    for index in itertools.count():
        info = kind(c.sizeof(kind))
        if not function(*leading, index, c.byref(info)):
            return
        yield info


def _those_that_hold(traits):
    return [trait for trait, holds in traits.items() if holds]


def _operator_traits(info):
    counts = range(info.min_inputs, info.max_inputs + 1)
    return _those_that_hold(
        {
            **{f"takes {count} inputs": True for count in counts},
            f"gives {info.outputs} outputs": True,
            "gives more outputs for more inputs": info.extra_inputs_add_outputs,
            "runs on the GPU": info.runs_on_gpu,
            "runs mixed": info.runs_mixed,
            "is random": info.is_random,
            "is a reader": info.is_reader,
        }
    )


def _parameter_traits(info):
    if info.is_ignored:
        return ["optional"]
    numbers = [info.default_numbers[index] for index in range(info.default_count)]
    text = info.default_string
    return _those_that_hold(
        {
            "optional": not info.is_required,
            ("bool", "int", "float", "dtype", "string", "other")[min(info.type, 5)]: True,
            "list": info.is_list,
            "per sample": info.is_per_sample,
            f"default {numbers if text is None else repr(text.decode())}": numbers or text,
            f"adds {info.adds_outputs} outputs": info.adds_outputs,
        }
    )


def describe(library_path):
    library, description = c.CDLL(str(library_path)), {}
    for index, operator in enumerate(_listed(library.hr_describe_operator, _Operator)):
        name = operator.name.decode()
        description[name] = _operator_traits(operator)
        for parameter in _listed(library.hr_describe_parameter, _Parameter, index):
            description[f"{name}({parameter.name.decode()})"] = _parameter_traits(parameter)
    return description
