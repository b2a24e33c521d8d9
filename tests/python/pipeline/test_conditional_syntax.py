"""Rewriting must keep what any of Python's syntax means, in every version that has it."""

import runpy
import sys
import textwrap

import numpy as np
import pytest

from headrace import fn, pipeline_def

NUMBERS = list(range(8))

# By the minor version of Python that they need. In each, `main` takes a number or a node.
SCRIPTS = {
    (11, "postponed annotations"): """
        from __future__ import annotations

        def main(x: Absent) -> Absent:
            def inner(y: Absent, z: size(1 or 2) = 0) -> Absent:
                return y + 1 if y > 2 else y
            assert inner.__annotations__["z"] == "size(1 or 2)"
            class Record:
                field: Absent
            return inner(x)
        """,
    (11, "evaluated annotations"): """
        def main(x):
            def inner(y: int):
                return y + 1 if y > 2 else y
            assert inner.__annotations__ == {"y": int}
            return inner(x)
        """,
    (11, "defaults and decorators run once"): """
        calls = []
        def note(value):
            calls.append(value)
            return value

        @note
        def main(x, step=note(2), *, scale=(kept := note(3))):
            assert len(calls) == 3
            return x + step if x > 2 else x * scale
        """,
    (11, "a lambda as a lambda's default"): """
        main = lambda x, other=lambda x: x * 100: other(x) + 1 if x > 2 else x
        """,
    (11, "lambdas in comprehensions"): """
        first = [lambda x, n=n: x + n if x > n else x for n in range(3)]
        second = list((lambda x: x * 2 if x > 4 else x) for _ in "a")
        def main(x):
            return second[0](first[2](x))
        """,
    (11, "super outside a class"): """
        class Base:
            def step(self, x):
                return x + 1 if x > 2 else x
        class Derived(Base):
            pass
        def main(x):
            return super(Derived, Derived()).step(x)
        """,
    (11, "private names"): """
        class _Holder:
            __step = 3
            __double = staticmethod(lambda __x: __x * 2 if __x > 5 else __x)
            def __apply(self, __x):
                def inner():
                    return __x + self.__step
                if __x > 2:
                    __y = inner()
                else:
                    __y = __x
                return self.__double(__y)
            def run(self, x):
                return self.__apply(x)
        main = _Holder().run
        """,
    (11, "closures"): """
        def make():
            total = None
            def add(x):
                nonlocal total
                if x > 2:
                    total = total + x
            def main(x):
                nonlocal total
                total = x * 2
                add(x)
                return total
            return main
        main = make()
        """,
    (11, "a late declaration"): """
        def main(x):
            if x > 5:
                y = x
            else:
                global last
                y = last = x + 1
            return y
        """,
    (11, "captures"): """
        def main(x):
            y = z = x
            if x > 2:
                match [x + 1, {"a": x * 2}]:
                    case [y, {**rest}]:
                        z = rest["a"]
            return y + z
        """,
    (11, "returns in cases"): """
        def pick(x, mode):
            match mode:
                case "a":
                    if x > 2:
                        return x * 2
                case "b":
                    return x + 1
            return x + 100
        def other(x, mode):
            if x > 4:
                match mode:
                    case 0:
                        return x
                    case name:
                        return x + name
            return -x
        def main(x):
            return pick(x, "a") + pick(x, "b") * pick(x, "c") + other(x, 7)
        """,
    (11, "assignment expressions"): """
        def main(x):
            z = x
            if (y := x + 1) > 3 and y < 7:
                [n for n in range(3) if (z := z + y) is not None]
            return z
        """,
    (11, "a deleted name"): """
        def main(x):
            spare = x * 2
            if x > 2:
                del spare
            else:
                x = spare
            return x
        """,
    (11, "the last item"): """
        def main(x):
            items = [x, x]
            if x > 2:
                items[-1] = x * 2
            return items[1]
        """,
    (11, "a generator that goes on inside a branch"): """
        def steps():
            if True:
                yield 1
            yield 2
        def main(x):
            step = steps()
            x = x + next(step)
            if x > 3:
                more = next(step)
                x = x * more + guard(x)
            return x
        def guard(x):
            "Is an error for the samples of the other branch."
            table = (0, 0, 0, 0, 0)
            if isinstance(x, int):
                return table[8 - x]
            from headrace import types
            return types.Constant(table)[8 - x]
        """,
    (11, "locals"): """
        def choose(x, step):
            return x + step if x > 2 else x
        def main(x, step=2):
            return choose(**locals())
        """,
    (12, "type parameters"): """
        def shift[T, *Rest, **Options](x: T) -> T:
            assert T.__name__ == "T"
            return x + 1 if x > 2 else x
        class Scaler[T: int]:
            def __scale[U](self, x: U) -> T:
                assert (T.__bound__, U.__name__) == (int, "U")
                return x * 2 if x > 5 else x
            def __call__(self, x):
                return self.__scale(x)
        def main[T](x: T) -> T:
            def inner[U: Absent](y: U) -> U:
                return y - 1 if y < 2 else y
            return inner(Scaler()(shift(x)))
        """,
    (12, "type statements"): """
        def main(x):
            type Pair[T] = tuple[T, Absent]
            if x > 2:
                type Local = int if Pair else float
                assert Local.__value__ is int
                x = x + len(f"{f"{1 or 2}"}")
            return x
        """,
    (13, "defaults of type parameters"): """
        def main[T = int](x: T) -> T:
            return x + 1 if x > 2 else x
        """,
    (14, "deferred annotations"): """
        def main(x: Absent) -> Absent:
            def inner(y: Absent) -> Absent:
                return y + 1 if y > 2 else y
            class Record:
                field: Absent
            return inner(x)
        """,
    (14, "templates and bare exception lists"): """
        def main(x):
            try:
                step = t"{0 or 2}".values[0]
            except KeyError, IndexError:
                step = 0
            return x + step if x > 2 else x
        """,
}


def load(text, folder):
    (folder / "script.py").write_text(textwrap.dedent(text))
    return runpy.run_path(str(folder / "script.py"))["main"]


def run(function):
    @pipeline_def(batch_size=8, num_threads=2, enable_conditionals=True)
    def graph():
        return function(fn.external_source(lambda: np.int32(NUMBERS)))

    return graph().run()[0].as_array().tolist()


@pytest.mark.parametrize(("version", "name"), SCRIPTS)
def test_matches_plain_python(version, name, tmp_path):
    if sys.version_info < (3, version):
        pytest.skip(f"needs Python 3.{version}")
    main = load(SCRIPTS[version, name], tmp_path)
    assert run(main) == [main(number) for number in NUMBERS]


def test_a_function_that_each_branch_defines_is_neither_of_them():
    def main(x):
        if x > 2:

            def step(y):
                return y + 1
        else:

            def step(y):
                return y - 1

        return step(x)

    with pytest.raises(RuntimeError, match=r"`step` is .* in one branch and .* in the other"):
        run(main)
