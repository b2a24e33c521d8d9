"""Dynamic mode's tensors, batches and calls, against pipelines and NumPy."""

import concurrent.futures
import gc
import weakref
from operator import attrgetter

import numpy as np
import pytest

import headrace
from headrace import fn, types
from headrace._graph.schema import OPERATORS
from headrace._sources import standalone
from headrace.experimental import dynamic as ndd
from headrace.experimental.dynamic import _plans
from helpers import arrays, assert_same, build, picture

IMAGES = [picture(30 + 5 * i, 50 - 3 * i, seed=i) for i in range(5)]


def samples(batch):
    return [np.asarray(tensor) for tensor in batch.cpu()]


@pytest.fixture
def shapes(monkeypatch):
    """Those of the jobs that are run."""
    seen, run = [], _plans.Job.run
    monkeypatch.setattr(_plans.Job, "run", lambda job: seen.append(job.shape) or run(job))
    return seen


def test_every_operator_is_there():
    for name, operator in OPERATORS.items():
        if not name.startswith("_") and name != "external_source" and not operator.is_reader:
            assert attrgetter(name)(ndd).__doc__ == attrgetter(name)(fn).__doc__
    assert ndd.readers.TFRecord.__doc__ == fn.readers.tfrecord.__doc__
    with pytest.raises(AttributeError, match="one of DALI's operators for expressions"):
        ndd.tensor_subscript  # noqa: B018


def augment(ops, math, images, **each):
    images = ops.random_resized_crop(images, size=[24, 20])
    images = ops.rotate(images, angle=ops.random.uniform(range=[-20, 20], **each), keep_size=True)
    order = ops.batch_permutation(**each)
    mixed = images * 0.7 + ops.permute_batch(images, indices=order) * 0.3
    return math.clamp(ops.noise.gaussian(mixed, stddev=9), 0, 255), images


@pytest.mark.parametrize("mode", ndd.EvalMode)
def test_calls_give_a_pipelines_bytes(mode, device):
    def graph():
        images = fn.external_source(lambda: IMAGES, layout="HWC", device=device)
        return augment(fn, headrace.math, images)

    expected = build(graph, 5, seed=7).run()
    ndd.random.set_seed(7)
    with mode:
        batches = augment(
            ndd, ndd.math, ndd.batch(IMAGES, layout="HWC", device=device), batch_size=5
        )
    for batch, wanted in zip(batches, expected, strict=True):
        assert (batch.layout, batch.device.device_type) == (wanted.layout(), device)
        assert_same(samples(batch), arrays(wanted))


def test_a_loop_is_one_job_with_one_plan(image_folder, device, shapes):
    for files, _ in ndd.readers.File(file_root=image_folder).next_epoch(batch_size=8):
        images = ndd.resize(ndd.decoders.image(files, device=device), resize_shorter=40)
        mirror = ndd.random.coin_flip(batch_size=8)
        ndd.crop_mirror_normalize(images, crop=[32, 32], mirror=mirror).evaluate()
    assert (len(shapes), len(set(shapes)), len(shapes[0].steps)) == (3, 1, 4)
    plan = headrace._core.op_pipeline(_plans._plans.by_shape[shapes[0]])
    assert "resize(%1) + crop_mirror_normalize" in headrace._core.pipeline_describe(plan)[1]


def test_one_line_serves_every_batch_size_and_pool(device, shapes):
    for size, threads in [(2, 1), (3, 1), (3, 2), (2, 1)]:
        numbers = np.arange(size * 4, dtype=np.int32).reshape(size, 4)
        batch = ndd.batch(numbers, device=device).evaluate()
        with ndd.EvalContext(num_threads=threads):
            squares = (batch * batch).evaluate()
        assert shapes[-1].runtime is standalone.runtime(threads)
        assert_same(samples(squares), list(numbers**2))


def test_the_plans_that_were_used_last_are_kept(shapes, monkeypatch):
    monkeypatch.setattr(_plans, "MOST_PLANS", 2)
    monkeypatch.setattr(_plans._plans, "by_shape", {})
    for addend in (1, 2, 1, 3):
        assert (ndd.tensor(10) + addend).item() == 10 + addend
    assert list(_plans._plans.by_shape) == [shapes[0], shapes[3]]


def test_what_several_calls_read_is_computed_once(shapes):
    shared = ndd.flip(IMAGES[0])
    views = [shared + number for number in range(3)]
    assert_same(
        [np.asarray(view) for view in views], [IMAGES[0][:, ::-1] + np.int32(n) for n in range(3)]
    )
    assert [len(shape.steps) for shape in shapes] == [2, 1, 1]


def test_a_result_that_was_fused_away_is_the_same_later():
    noise = ndd.random.normal(shape=[9])
    doubled = np.asarray(noise * 2)
    np.testing.assert_array_equal(np.asarray(noise) * 2, doubled)


def test_changing_an_input_afterwards_changes_nothing():
    array, size = np.arange(4), [2, 2]
    tensor = ndd.as_tensor(array)
    early = [ndd.reshape(array, shape=size), tensor + 0]
    array[:], size[:] = 0, [4, 1]
    shared = np.asarray(tensor)
    late = tensor + 0
    shared[:] = 9
    assert [np.asarray(t).tolist() for t in (*early, late, tensor + 0)] == [
        [[0, 1], [2, 3]],
        [0, 1, 2, 3],
        [0, 1, 2, 3],
        [9] * 4,
    ]


def test_constants_that_are_equal_in_python_are_told_apart():
    products = [ndd.tensor(np.uint8(1)) * factor for factor in (1, 1.0, True, 0.0, -0.0)]
    assert [repr(product.item()) for product in products] == ["1", "1.0", "1", "0.0", "-0.0"]
    assert [product.dtype for product in products[:3]] == [ndd.int32, ndd.float32, ndd.uint8]


def test_a_long_chain_holds_little():
    total = first = ndd.tensor(0)
    start = weakref.ref(first._result)
    for _ in range(1500):
        total = total + 1
    del first
    gc.collect()
    assert (start(), total.item()) == (None, 1500)


def test_tensors():
    image = IMAGES[0]
    tensor = ndd.tensor(image, layout="HWC")
    assert (tensor.shape, tensor.ndim, tensor.size, tensor.nbytes) == (image.shape, 3, 4500, 4500)
    assert (tensor[..., 1].layout, tensor[2].layout, ndd.tensor([1]).layout) == ("HW", "WC", None)
    assert_same(
        [np.asarray(tensor[::-2, ndd.tensor(3), None]), np.from_dlpack(tensor)],
        [image[::-2, 3, None], image],
    )
    given = [1, 1.5, [True], np.int64(3), np.zeros(1), 2**40, "a", [ndd.tensor(1.5)]]
    assert [ndd.tensor(value).dtype.name for value in given] == [
        "i32",
        "f32",
        "bool",
        "i64",
        "f64",
        "i64",
        "u8",
        "f32",
    ]
    assert np.asarray(ndd.tensor(np.array([1.6, 300]), dtype=ndd.uint8)).tolist() == [2, 255]
    assert [bool(ndd.int8(1) > 2), bool(ndd.int8(3) > 2)] == [False, True]
    assert [int(item) for item in ndd.tensor([4, 5])] == [4, 5]
    assert ndd.as_tensor(tensor) is tensor is not ndd.tensor(tensor)
    assert ndd.dtype("u8") is ndd.dtype(np.uint8) is ndd.dtype(types.UINT8) is ndd.dtype("uint8")


def test_batches(device):
    batch = ndd.batch([[1], [2, 3], [4, 5, 6]], device=device)
    assert (batch.batch_size, batch.shape, batch.ndim) == (3, [(1,), (2,), (3,)], 1)

    def values(data):
        return [sample.tolist() for sample in samples(data)]

    assert values(batch.select([2, 0])) == [[4, 5, 6], [1]]
    assert values(batch.select(slice(1, None))) == [[2, 3], [4, 5, 6]]
    assert values(batch.slice[ndd.batch([0, 1, 1])]) == [1, 3, 5]
    assert values(np.int32(10) - batch % ndd.tensor(4)) == [[9], [8, 7], [10, 9, 8]]
    assert values(ndd.Batch.broadcast([7], 2, device)) == [[7], [7]]
    assert values(ndd.batch([[1], [2.5]])) == [[1], [2.5]]
    assert np.asarray(batch.tensors[-1].cpu()).tolist() == [4, 5, 6]
    assert np.asarray(ndd.as_tensor(batch, pad=True).cpu()).tolist() == [
        [1, 0, 0],
        [2, 3, 0],
        [4, 5, 6],
    ]
    assert ndd.as_tensor(ndd.batch(IMAGES[:1], layout="HWC")).layout == "NHWC"


def test_a_tensor_beside_a_batch_is_the_same_for_every_sample():
    drawn = samples(ndd.zeros(batch_size=4) + ndd.random.uniform())
    assert len({sample.item() for sample in drawn}) == 1


def test_to_torch():
    torch = pytest.importorskip("torch")
    batch = ndd.batch(torch.arange(6).reshape(2, 3))
    assert batch.torch().data_ptr() == batch.torch().data_ptr() != batch.torch(copy=True).data_ptr()
    assert ndd.batch([[1], [2, 3]]).torch(pad=True).tolist() == [[1, 0], [2, 3]]
    assert ndd.cast(torch.tensor([1.5]), dtype=torch.float16).torch().dtype == torch.float16


def test_imread(image_folder, tmp_path):
    path = tmp_path / "a.jpg"
    path.write_bytes((image_folder / "class0/00.jpg").read_bytes())
    one, two = ndd.imread(path), ndd.imread([str(path)] * 2, output_type=types.GRAY)
    path.unlink()
    assert (one.shape, two.shape) == ((90, 260, 3), [(90, 260, 1)] * 2)


@pytest.mark.parametrize(
    ("use", "error", "message"),
    [
        (lambda: ndd.flip(IMAGES[0], horizontl=1), TypeError, "did you mean `horizontal`"),
        (lambda: ndd.resize(IMAGES[0]), (RuntimeError, ValueError), "give exactly one of `size`"),
        (lambda: ndd.random.uniform(seed=1), TypeError, "in place of `seed`"),
        (lambda: ndd.batch([1]) + ndd.batch([1, 2]), ValueError, "have 1 and 2 samples"),
        (lambda: ndd.batch([]), ValueError, "at least one sample"),
        (lambda: bool(ndd.batch([1])), TypeError, "no single truth value"),
        (lambda: ndd.flip(IMAGES[0], device="tpu"), ValueError, "not 'tpu'"),
        (lambda: ndd.random.RNG(state="7"), ValueError, "not the state of"),
    ],
)
def test_a_wrong_call_fails_at_once(use, error, message):
    with pytest.raises(error, match=message):
        use()


def test_a_later_error_names_the_line_of_its_call():
    broken = ndd.crop(IMAGES[0], crop=[99, 99])
    line = test_a_later_error_names_the_line_of_its_call.__code__.co_firstlineno + 1
    for _ in range(2):
        with pytest.raises(RuntimeError, match=rf"crop \(.*calls\.py:{line}\).*does not fit"):
            (broken + 1).evaluate()
    with pytest.raises(RuntimeError, match="does not fit"), ndd.EvalContext(num_threads=1):
        broken = ndd.crop(IMAGES[0], crop=[99, 99])


def test_generators():
    first = ndd.random.RNG(seed=-5)
    first.advance(2)
    others = [first.clone(), ndd.random.RNG(state=str(first.state)), ndd.random.RNG(-5)]
    assert others[2]() != others[2]()
    drawn = [ndd.random.uniform(rng=rng).item() for rng in (first, *others, first)]
    assert drawn[:4] == drawn[:1] * 4 and drawn[4] != drawn[0]


def test_threads_share_tensors_that_wait():
    shared = [ndd.tensor(np.arange(50)) * n + 1 for n in range(200)]
    with concurrent.futures.ThreadPoolExecutor(4) as threads:
        sums = threads.map(lambda n: ndd.reductions.sum(shared[n // 4] + n).item(), range(800))
    assert list(sums) == [1225 * (n // 4) + 50 * (1 + n) for n in range(800)]


def test_calls_inside_a_pipelines_definition_add_nothing_to_it():
    def graph():
        return fn.random.uniform(), types.Constant(np.asarray(ndd.random.coin_flip(shape=[1]) * 0))

    plain = build(fn.random.uniform, 2, seed=1).run()
    assert_same(arrays(build(graph, 2, seed=1).run()[0]), arrays(plain[0]))


def test_a_forked_child_makes_calls_of_its_own(python):
    script = """
import os, numpy as np
from headrace.experimental import dynamic as ndd
def total():
    return ndd.reductions.sum(ndd.batch(np.ones((8, 99999))) + 1).tensors[7].item()
before = total()
if (child := os.fork()) == 0:
    os._exit(total() != before)
print(before, os.waitpid(child, 0)[1])
"""
    assert python("-W", "ignore", "-c", script).stdout.split() == ["199998.0", "0"]
