"""The loader's own promises on a data set that it records."""

import copy
import functools
import gc
import io
import os
import pickle
import random
import shutil
import threading
import time
import types
import zlib

import numpy as np
import pytest
from PIL import Image, ImageFile, ImageOps

from helpers import encode, own_warnings, picture

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")

from torch.utils import data  # noqa: E402
from torchvision import transforms as t  # noqa: E402
from torchvision.io import decode_image  # noqa: E402

from headrace import _core  # noqa: E402
from headrace.plugin.pytorch import DataLoader, _placing  # noqa: E402
from headrace.plugin.pytorch._recording import hooks  # noqa: E402
from recording import (  # noqa: E402
    Photos,
    assert_same,
    compare,
    open_rgb,
    replaying_on,
    run,
    seed_all,
    share_of,
)

pytestmark = pytest.mark.filterwarnings(
    "error:Headrace", "ignore:bad data", "ignore:This DataLoader will create"
)
RANDOM = t.Compose([t.RandomResizedCrop(24), t.RandomHorizontalFlip(), t.ToTensor()])
FIXED = t.Compose([t.Resize((16, 16)), t.ToTensor()])
each_way = pytest.mark.parametrize("workers", [0, 2])


@pytest.fixture
def paths(image_folder, tmp_path):
    return sorted(shutil.copytree(image_folder, tmp_path / "photos").rglob("*.jpg"))


class Tuned(Photos):
    """It has a generator and a counter of its own, which a second run of a sample would move."""

    def __init__(self, paths):
        super().__init__(paths, RANDOM)
        self.random, self.calls, self.worker = np.random.default_rng(1), 0, None

    def __getitem__(self, index):
        self.calls += 1
        image = open_rgb(self.paths[index]).rotate(self.random.uniform(0, 90))
        return self.transform(image), self.calls, self.worker or -1


def tune(number):
    data.get_worker_info().dataset.worker = 10 + number


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"num_workers": 2, "worker_init_fn": tune},
        {
            "num_workers": 2,
            "worker_init_fn": tune,
            "persistent_workers": True,
            "prefetch_factor": 1,
        },
        {"num_workers": 1, "worker_init_fn": tune, "multiprocessing_context": "spawn"},
        {"num_workers": 2, "batch_size": None},
    ],
    ids=lambda options: "-".join(options),
)
def test_pytorchs_arguments_keep_their_meaning(paths, device, options):
    epochs = 1 if "multiprocessing_context" in options else 2
    compare(lambda: Tuned(paths), device, epochs=epochs, shuffle=True, **options)


class Episodes:
    """A sampler that draws as it goes, from the generators that the script uses too."""

    def __iter__(self):
        return (random.sample(range(24), np.random.randint(1, 5)) for _ in range(12))


@pytest.mark.parametrize("workers", [1, 3])
def test_the_sampler_draws_when_it_would_in_pytorch(paths, workers):
    options = {"batch_size": 1, "batch_sampler": Episodes(), "num_workers": workers}
    compare(Photos(paths, RANDOM), epochs=2, **options)


class Stream(data.IterableDataset):
    def __init__(self, paths):
        self.paths = paths

    def __iter__(self):
        info = data.get_worker_info()
        for path in self.paths[info.id :: info.num_workers] if info else self.paths:
            try:
                with open(path, "rb") as file:
                    image = open_rgb(file)
            except OSError:
                continue
            yield RANDOM(image), path.name


class Forgiving(Photos):
    def __getitem__(self, index):
        try:
            image = self.read(self.paths[index])
        except (OSError, RuntimeError):
            return self[random.randrange(len(self))]
        return self.transform(image), index


def with_broken_stream(path):
    """A PNG whose checksums are right, so that only decoding finds the fault."""
    file = bytearray(encode(picture(50, 60), "PNG"))
    start = file.index(b"IDAT")
    end = start + 4 + int.from_bytes(file[start - 4 : start], "big")
    file[start + 4 : start + 40] = bytes(36)
    file[end : end + 4] = zlib.crc32(file[start:end]).to_bytes(4, "big")
    path.write_bytes(file)


def spoil(paths):
    """In each of the ways that show before the file is decoded."""
    whole = paths[1].read_bytes()
    png = bytearray(encode(picture(50, 60), "PNG"))
    png[100:140] = bytes(40)
    contents = [
        whole[:1500],
        b"",
        b"text",
        whole[:2000] + b"\xff\x05" + whole[2000:],
        png,
        png[:900],
    ]
    for path, content in zip(paths[1::4], contents, strict=True):
        path.write_bytes(content)
    return [str(path) for path in paths[1::4]]


@each_way
@pytest.mark.parametrize("truncation", [False, True])
@pytest.mark.parametrize("kind", ["Pillow", "torchvision", "stream"])
def test_a_bad_file_reaches_the_users_own_try(
    paths, device, workers, kind, truncation, monkeypatch
):
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", truncation)
    spoil(paths)
    dataset = {
        "Pillow": Forgiving(paths, RANDOM),
        "torchvision": Forgiving(paths, t.RandomCrop(20), decode_image),
        "stream": Stream(paths),
    }[kind]
    assert share_of(compare(dataset, device, share=None, num_workers=workers)) >= 75


@each_way
def test_a_fault_that_only_decoding_finds_does_too(paths, device, workers):
    """A worker has drawn other numbers for its next batches by then, so this is its last."""
    with_broken_stream(paths[-2 if workers else 5])
    compare(Forgiving(paths, RANDOM), device, share=83, num_workers=workers)


def test_in_a_stream_that_fault_names_the_file(paths):
    with_broken_stream(paths[5])
    batches = iter(DataLoader(Stream(paths), 4))
    next(batches)
    with pytest.raises(OSError) as caught:
        next(batches)
    assert paths[5].name in caught.value.__notes__[0]
    assert next(batches)[1][0] == paths[8].name


def test_a_file_that_the_library_refuses_goes_through_pillow(paths, device, monkeypatch):
    """Here every other file is made to look undecodable."""
    replay = _core.replayer_run

    def refuse_some(replayer, steps, *rest):
        kinds = np.frombuffer(steps, np.int32)[:: 136 // 4]
        if (kinds == 1).any() or (kinds == 0).sum() < 2:
            return replay(replayer, steps, *rest)
        return [], np.flatnonzero(kinds == 0)[::2].tolist()

    monkeypatch.setattr(_core, "replayer_run", refuse_some)
    compare(lambda: Stream(paths), device)


@each_way
def test_an_error_comes_in_its_turn_and_the_loop_goes_on(paths, workers):
    paths[9].write_bytes(paths[9].read_bytes()[:1500])
    batches, labels = iter(DataLoader(Photos(paths, FIXED), 4, num_workers=workers)), []
    labels += [next(batches)[1][0] for _ in range(2)]
    with pytest.raises(OSError, match="truncated"):
        next(batches)
    assert [*labels, *(batch[1][0] for batch in batches)] == [0, 4, 12, 16, 20]


@each_way
@pytest.mark.parametrize("batch_size", [5, None])
@pytest.mark.parametrize("read", [open_rgb, lambda path: t.ToPILImage()(decode_image(path))])
def test_skipping_takes_only_the_samplers_own(paths, workers, batch_size, read):
    clean = [FIXED(open_rgb(path)) for path in paths]
    bad = spoil(paths)
    with_broken_stream(paths[2])
    paths[4].unlink()
    options = {"sampler": range(15), "num_workers": workers, "on_error": "skip"}
    loader = DataLoader(Photos(paths, FIXED, read), batch_size, **options)
    with pytest.warns(UserWarning) as caught:
        batches = [data.default_collate([b]) if batch_size is None else b for b in loader]
    images, labels = map(torch.cat, zip(*batches, strict=True))
    assert any("bad data is being skipped" in str(warning.message) for warning in caught)
    skipped = {source for source, _ in loader.skipped()}
    assert (
        {*bad[:3], str(paths[2]), str(paths[4])} <= skipped <= {*bad, str(paths[2]), str(paths[4])}
    )
    assert len(labels) == 15 and labels.max() < 15
    for place, (image, label) in enumerate(zip(images, labels, strict=True)):
        assert (label == place) == (str(paths[place]) not in skipped)
        assert str(paths[label]) in bad or torch.equal(image, clean[label])


def test_skipping_hides_neither_a_mistake_nor_a_bad_data_set(paths):
    with pytest.raises(ValueError, match="right"):
        list(DataLoader(Photos(paths, lambda i: i.crop((9, 0, 1, 1))), on_error="skip"))
    for path in paths:
        path.write_bytes(b"no")
    with pytest.raises(RuntimeError, match=r"most of the data set is bad: .*\.jpg"):
        list(DataLoader(Photos(paths, FIXED), 4, on_error="skip"))
    with pytest.warns(match="bad files are not skipped"):
        list(DataLoader(Stream(paths), on_error="skip"))


@each_way
@pytest.mark.parametrize("by_pickle", [False, True])
def test_resuming(paths, workers, by_pickle):
    spoil(paths)

    def make():
        return DataLoader(Photos(paths, RANDOM), 4, True, num_workers=workers, on_error="skip")

    batches = iter(loader := make())
    next(batches), next(batches)
    resumed = pickle.loads(pickle.dumps(loader)) if by_pickle else make()
    if not by_pickle:
        resumed.load_state_dict(loader.state_dict())
    rests = []
    for rest in (batches, resumed):
        seed_all(1)
        rests.append(list(rest))
    assert len(rests[0]) == 4
    assert_same(*rests)


def test_a_file_is_read_when_pillow_would_read_it(paths, tmp_path):
    def through_one_file(path):
        shutil.copy(path, tmp_path / "same.jpg")
        with Image.open(tmp_path / "same.jpg") as image:
            image.load()
        (tmp_path / "same.jpg").unlink()
        return image

    compare(Photos(paths, RANDOM, through_one_file))


def test_images_that_the_data_set_keeps_go_on_working(paths):
    def make():
        return Photos(paths, RANDOM, functools.cache(open_rgb))

    kept = compare(make, epochs=3).dataset.read(paths[0])
    assert_same(np.array(copy.deepcopy(kept)), np.array(open_rgb(paths[0])))
    tensors = functools.cache(lambda path: FIXED(open_rgb(path)))
    loader = DataLoader(Photos(paths, lambda tensor: tensor, tensors), 24)
    assert_same(*[next(iter(loader)) for _ in range(2)])
    assert_same(pickle.loads(pickle.dumps(tensors(paths[0]))), FIXED(open_rgb(paths[0])))


def test_outside_a_fetch_nothing_has_changed(paths):
    functions = [decode_image, t.functional.to_tensor, ImageOps.equalize, Image.Image.paste]

    def look():
        kinds = [type(Image.open(paths[0])), type(decode_image(paths[0]))]
        return [*map(id, kinds)]

    def state():
        return [function.__code__ for function in functions], Image.OPEN["JPEG"], look()

    def read_beside_a_thread(path):
        seen = []
        (thread := threading.Thread(target=lambda: seen.append(look()))).start()
        thread.join()
        assert seen == [before[2]] != [look()]
        return open_rgb(path)

    look()
    before = state()
    for _ in DataLoader(Photos(paths, FIXED, read_beside_a_thread), 12):
        assert state() == before


@each_way
def test_another_pillow_costs_speed_but_not_correctness(paths, workers, monkeypatch):
    transpose = Image.Image.transpose
    monkeypatch.setattr(Image.Image, "transpose", lambda image, _: transpose(image, 3))
    rarely = t.Compose([t.RandomHorizontalFlip(0.15), FIXED])
    with pytest.warns(match="other pixels than Headrace"):
        loader = compare(Photos(paths, rarely), share=None, epochs=4, num_workers=workers)
    assert share_of(loader) < 50


def test_a_shortcut_is_taken_only_if_torchvision_agrees(paths, monkeypatch):
    def flip_less_often(transform, img):
        return t.functional.hflip(img) if torch.rand(2).max() < transform.p else img

    def taken():
        compare(Photos(paths, RANDOM))
        return {hook.name.partition(".")[0] for hook in shortcuts if hook.swap}

    shortcuts = [hook for hook in hooks._hooks if hook.module.endswith("transforms.transforms")]
    assert len(taken()) == len(shortcuts) == 5
    monkeypatch.setattr(t.RandomHorizontalFlip, "forward", flip_less_often)
    for hook in shortcuts:
        monkeypatch.setattr(hook, "is_prepared", False)
        monkeypatch.setattr(hook, "swap", None)
    assert len(taken()) == 4 and "RandomHorizontalFlip" not in taken()


def by_numpy(image):
    return torch.from_numpy(np.array(image.resize((16, 16)))).permute(2, 0, 1) / 255


@each_way
def test_the_line_that_forced_the_pixels_is_named(paths, workers):
    def sometimes(image):
        return by_numpy(image) if image.height % 28 == 6 else FIXED(image)

    loader = DataLoader(Photos(paths, sometimes))
    assert loader.explain() == "No sample has been loaded yet."
    first, second = compare(loader.dataset, share=75, num_workers=workers).explain().splitlines()
    assert first == "75% of the samples were accelerated: 18 of 24."
    line = by_numpy.__code__.co_firstlineno + 1
    assert second.startswith(f"6 image(s) needed real pixels at {__file__}:{line}, `return torch.")
    assert "ToTensor" in second
    with pytest.warns(match=f"0% of the samples .*:{line}") as caught:
        compare(Photos(paths, by_numpy), share=0, epochs=4, num_workers=workers)
    assert sum("Headrace" in str(warning.message) for warning in caught) == 1


@each_way
def test_the_type_and_the_layout(paths, device, workers):
    def with_depth(image):
        return {"image": FIXED(image), "depth": FIXED(image.convert("L"))}

    dataset, form = Photos(paths, with_depth), {"memory_format": torch.channels_last}
    ((theirs, _),) = data.DataLoader(dataset, 24)
    with replaying_on(device) as where:
        options = {"num_workers": workers, "dtype": torch.bfloat16, "device": where}
        ((ours, _),) = DataLoader(dataset, 24, **options, **form)
    assert_same(ours, theirs | {"image": theirs["image"].bfloat16()}, device=where)
    assert ours["image"].is_contiguous(**form)


class Batch:
    def __init__(self, samples):
        self.inner = types.SimpleNamespace(images=torch.stack([image for image, _ in samples]))
        self.hidden = {frozenset(): {samples[0][0]}}


@each_way
def test_a_batch_of_the_users_own_class(paths, workers):
    loader = DataLoader(Photos(paths, FIXED), 24, collate_fn=Batch, num_workers=workers)
    (ours,), theirs = loader, Batch([loader.dataset[index] for index in range(24)])
    assert_same(ours.inner.images, theirs.inner.images)
    assert torch.equal(*ours.hidden[frozenset()], *theirs.hidden[frozenset()])
    assert share_of(loader) == 100


def test_a_batch_is_an_ordinary_tensor(paths):
    images, _ = next(iter(DataLoader(Photos(paths, FIXED), 4)))
    images.detach_().requires_grad_().sum().backward()
    torch.save(images, file := io.BytesIO())
    assert images.grad.shape == images.shape and file.tell() < 2 * images.nbytes


@each_way
def test_pinned_memory(paths, workers, real_gpu):
    loader = compare(Photos(paths, RANDOM), num_workers=workers, pin_memory=True)
    assert all(images.is_pinned() and labels.is_pinned() for images, labels in loader)


@each_way
def test_a_gpu_that_only_pytorch_can_use_gets_batches_from_the_cpu(paths, workers, monkeypatch):
    def refuse(gpu):
        raise RuntimeError("the driver is too old")

    def collate(samples):
        return data.default_collate(samples)[0].roll(1, 0)

    options = {"batch_size": 4, "collate_fn": collate, "num_workers": workers}
    expected = run(data.DataLoader(Photos(paths, RANDOM), **options), 2)
    monkeypatch.setattr(_core, "gpu_stream", refuse)
    monkeypatch.setattr(_placing, "place", lambda batch, device, *_: (batch, str(device)))
    loader = DataLoader(Photos(paths, RANDOM), device="cuda:0", **options)
    with pytest.warns(UserWarning, match="on the CPU: the driver is too old") as caught:
        assert_same(run(loader, 2), [((batch, "cuda:0"), draws) for batch, draws in expected])
    assert len(own_warnings(caught)) == 1 and share_of(loader) == 100


@pytest.mark.parametrize("has_tape", [False, True])
def test_a_stream_that_lags_behind_the_loop_gets_its_own_batches(paths, real_gpu, has_tape):
    def collate(samples):
        images, _ = data.default_collate(samples)
        return images.roll(1, 0) if has_tape else images

    options = {"batch_size": 8, "collate_fn": collate, "num_workers": 2}
    dataset, stream, copies = Photos(paths * 40, RANDOM), torch.cuda.Stream(), []
    seed_all(1)
    for images in DataLoader(dataset, device="cuda", **options):
        with torch.cuda.stream(stream):
            torch.cuda._sleep(20_000_000)
            copies.append(images.clone())
    stream.synchronize()
    seed_all(1)
    assert_same(copies, list(data.DataLoader(dataset, **options)), device="cuda")


def test_the_default_device_is_not_followed(paths):
    expected = run(data.DataLoader(Photos(paths, RANDOM), 4, True))
    loader, batches = DataLoader(Photos(paths, RANDOM), 4, True), []
    seed_all(3)
    with torch.device("meta"):
        batches.append(next(iter(loader)))
    assert_same(batches, [expected[0][0]])


def test_loops_that_are_left_leave_nothing_behind(paths):
    def count():
        gc.collect()
        return [len(os.listdir(f"/proc/self/{what}")) for what in ("fd", "task")]

    loader = DataLoader(Photos(paths * 8, RANDOM), 16, num_workers=2)
    list(loader)
    before = count()
    for _ in range(4):
        next(iter(loader))
    deadline = time.monotonic() + 20  # for the replays that were under way
    while np.greater(count(), before).any() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert np.less_equal(count(), before).all()
