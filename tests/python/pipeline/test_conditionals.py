"""A function of nodes must give each sample what the same function gives its plain number."""

import numpy as np
import pytest

from headrace import fn, pipeline_def
from headrace.pipeline import do_not_convert
from helpers import arrays, assert_same, encode, picture, pillow_decode

NUMBERS = list(range(8))
LAMBDAS = [lambda x: nested(x) + 1, lambda x: (lambda y: y if y > 4 else x * 2)(x + 1)]


def nested(x):
    y = x
    if x > 2:
        if x & 1:
            y = y * 10
        else:
            z = y + 1
            y = z * z
    elif x == 1:
        y = 77
    return y


def early_returns(x):
    if x < 2:
        return x - 5
    if x < 6:
        if x == 3:
            return 0
        x = x * 2
    return x + 100


def logic(x):
    low = x < 2 or x == 5
    return x * 3 if not low and x != 7 else -x


def loops_and_containers(x):
    state = {"sum": x * 0}
    pair = (x, x)
    for step in range(5):
        if step == 1:
            continue
        if step == 4:
            break
        if x > step:
            state["sum"] = state["sum"] + nested(x)
            pair = (pair[1] + 1, pair[0])
    return state["sum"] + pair[0] * pair[1]


class Base:
    def __call__(self, x):
        return x + 1 if x > 3 else x


class Derived(Base):
    def __init__(self):
        self.__bonus = 5

    def __call__(self, x):
        self.value = super().__call__(x)
        if x & 1:
            self.value = self.value + self.__bonus
        return self.value


def run(function, batch=None, **options):
    @pipeline_def(batch_size=8, num_threads=2, enable_conditionals=True, seed=1, **options)
    def graph():
        return function(fn.external_source(lambda: batch or np.int32(NUMBERS)))

    return graph().run()


@pytest.mark.parametrize("debug", [False, True])
@pytest.mark.parametrize(
    "function", [nested, early_returns, logic, loops_and_containers, Derived(), *LAMBDAS]
)
def test_matches_plain_python(function, debug):
    assert run(function, debug=debug)[0].as_array().tolist() == [function(x) for x in NUMBERS]


@pytest.mark.parametrize("debug", [False, True])
def test_a_branch_sees_only_its_own_samples(decoder, debug):
    good, seen = encode(picture(20, 30)), []

    def graph(files):
        if files.shape()[0] > 10:
            images = fn.flip(fn.crop(fn.decoders.image(files, device=decoder), crop=[20, 30]))
            fn.python_function(files, function=lambda data: seen.append(len(data)), num_outputs=0)
        else:
            images = np.zeros((1, 1, 3), np.uint8)
        if files.shape()[0] == 0:
            images = fn.crop(images, crop=[999, 999])
        return images

    (images,) = run(graph, [b"bad", good, b"worse", good], debug=debug)
    assert_same(arrays(images), [np.zeros((1, 1, 3), np.uint8), pillow_decode(good)[:, ::-1]] * 2)
    assert set(seen) == {len(good)}


def one_sided(x):
    if x > 1:
        y = x
    return y


def mixed_types(x):
    return x if x > 1 else 0.5


def leaves_a_loop(x):
    for _ in range(2):
        if x > 1:
            break
    return x


def leaks(x):
    found = []
    if x > 1:
        found.append(x + 1)
    return found[0]


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (one_sided, "`y` must be set in both branches"),
        (mixed_types, "both 0-D float32 and 0-D int32"),
        (leaves_a_loop, "cannot use `break`"),
        (leaks, "exists in only one branch"),
        (lambda x: nested(x.gpu()), "condition must be on the CPU"),
        (lambda x: nested(x * [1, 2]), "one value a sample, not 2"),
    ],
)
def test_errors(function, message):
    with pytest.raises(RuntimeError, match=message):
        run(function)


def test_without_conversion_a_node_has_no_truth():
    @do_not_convert
    def plain(x):
        return nested(x)

    with pytest.raises(TypeError, match="enable_conditionals=True"):
        run(plain)


def test_errors_keep_their_line():
    def graph(x):
        if x > 1:
            x = fn.flip(x)
        return x

    with pytest.raises(
        RuntimeError, match=rf"conditionals\.py:{graph.__code__.co_firstlineno + 2}\)"
    ):
        run(graph)


@pytest.mark.parametrize("debug", [False, True])
def test_a_permutation_in_a_branch_is_of_the_branchs_samples(debug):
    @pipeline_def(batch_size=8, seed=1, enable_conditionals=True, debug=debug)
    def shuffled():
        x = fn.external_source(lambda: np.arange(8, dtype=np.int32))
        if (x & 1) == 1:
            x = fn.permute_batch(x, indices=fn.batch_permutation(no_fixed_points=True))
        return x

    result = shuffled().run()[0].as_array()
    assert (result[::2].tolist(), sorted(result[1::2])) == ([0, 2, 4, 6], [1, 3, 5, 7])
    assert (result[1::2] != [1, 3, 5, 7]).all()


def test_branches_must_agree_on_the_layout(device):
    @pipeline_def(batch_size=2, enable_conditionals=True)
    def merged(layout):
        x = fn.external_source(lambda: np.zeros((2, 3, 3, 3), np.uint8), device=device)
        if fn.external_source(lambda: np.array([False, True])):
            x = fn.reshape(x, layout="CHW")
        elif layout:
            x = fn.reshape(x, layout=layout)
        return x

    with pytest.raises(RuntimeError, match="both 3-D uint8 HWC and 3-D uint8 CHW"):
        merged("HWC").run()
    assert merged("CHW").run()[0].layout() == merged("").run()[0].layout() == "CHW"


def test_a_pipeline_that_is_defined_in_a_branch_is_not_part_of_it():
    @pipeline_def(batch_size=1)
    def inner():
        return fn.external_source(lambda: np.int32([20])) + 1

    @pipeline_def(batch_size=4, enable_conditionals=True)
    def outer():
        x = fn.external_source(lambda: np.arange(4, dtype=np.int32))
        if x > 1:
            x = x + int(arrays(inner().run()[0])[0])
        return x

    assert [int(x) for x in arrays(outer().run()[0])] == [0, 1, 23, 24]
