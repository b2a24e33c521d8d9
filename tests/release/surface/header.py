"""Turns a release's header into a C program that builds only while all of that header holds.

The program asserts each enum value, typedef, prototype, and field's type, offset and size. It also
takes each function's address, so it links only with a library that exports them all.
"""

import re
import subprocess

from ..c_programs import compile_program

_PREAMBLE = """\
/* Generated from a release's header by tests/release/record.py. */
#include <headrace/headrace.h>

#define MEMBER(type, name) (((type *)0)->name)
#define VALUE(name, value) _Static_assert(name == value, #name " has another value")
#define TYPE(name, ...) \\
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), __VA_ARGS__), \\
                   #name " has another type")
#define FIELD(type, name, offset, size, ...) \\
    _Static_assert(offsetof(type, name) == offset && sizeof MEMBER(type, name) == size && \\
                   __builtin_types_compatible_p(__typeof__(MEMBER(type, name)), __VA_ARGS__), \\
                   #type "." #name " has moved or changed")
#define SIZE(type, relation) _Static_assert(sizeof(type) relation, #type " has another size")
#define FUNCTION(name, ...) TYPE(name, __VA_ARGS__); __typeof__(name) *address_of_##name = name

int main(void) { return 0; }
"""


def _fields(body):
    """Each name and type, from declarations like `const char *op, *name; int shape[8];`."""
    for declaration in filter(None, map(str.strip, body.split(";"))):
        first, *others = declaration.split(",")
        base, declarator = re.fullmatch(r"((?:const )?\w+) (.*)", first).groups()
        for text in (declarator, *others):
            pointer, name, extent = re.fullmatch(r" ?(.*?)(\w+)(\[.*\])?", text).groups("")
            yield name, f"{base} {pointer}{extent}".strip()


def _assertions(header):
    """Each is a line with a %ld for every number, and the C expressions for those numbers."""
    header = " ".join(re.sub(r"/\*.*?\*/|^#.*?$", "", header, flags=re.DOTALL | re.M).split())
    for body in re.findall(r"enum (?:\w+ )?\{(.*?)\}", header):
        for name in re.findall(r"(?:^|,) (HR_\w+)", body):
            yield f"VALUE({name}, %ld);", [name]
    for struct, body in re.findall(r"typedef struct (\w+) \{(.*?)\}", header):
        fields = list(_fields(body))
        # Only a struct that starts with its size may grow.
        relation = ">=" if fields[0][0] == "size" else "=="
        yield f"SIZE({struct}, {relation} %ld);", [f"sizeof({struct})"]
        for name, kind in fields:
            numbers = [f"offsetof({struct}, {name})", f"sizeof((({struct} *)0)->{name})"]
            yield f"FIELD({struct}, {name}, %ld, %ld, {kind});", numbers
    for before, name, after in re.findall(r"typedef ([\w *]+?)(hr_\w+)(\([^()]*\))?;", header):
        yield f"TYPE({name}, {(before + after).strip()});", []
    for result, name, parameters in re.findall(r"HR_API ([\w *]+?)(hr_\w+)(\([^()]*\));", header):
        yield f"FUNCTION({name}, {result}{parameters});", []


def make_assertions(include_folder, scratch):
    """The program's text. The compiler works out the numbers in it."""
    header = (include_folder / "headrace/headrace.h").read_text()
    prints = [
        f'printf("{line}\\n"{"".join(f", (long)({number})" for number in numbers)});'
        for line, numbers in _assertions(header)
    ]
    source = "\n".join(
        ["#include <headrace/headrace.h>", "#include <stdio.h>", "int main(void) {", *prints, "}"]
    )
    program = compile_program(source, include_folder, scratch)
    assertions = subprocess.check_output([program], text=True)
    if assertions.count("FUNCTION(") != len(re.findall("^HR_API", header, re.MULTILINE)):
        raise ValueError("the header has a prototype that was not understood")
    return f"{_PREAMBLE}\n{assertions}"
