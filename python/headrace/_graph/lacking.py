"""DALI's operators that Headrace does not have, under their names in `fn`."""

LACKING = {
    "expressions, which Python's own syntax stands for": """
        arithmetic_generic_op subscript_dim_check tensor_subscript""",
}

AREAS = {name: area for area, names in LACKING.items() for name in names.split()}
