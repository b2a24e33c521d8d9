"""Runs the Python in the README and the manual, as it is written there.

Only what needs a cloud, a real GPU or hours is changed first.
"""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import writing
from headrace import Pipeline, fn, pipeline_def
from helpers import MEAN, STD, arrays, build, encode, picture
from videos import make_video

ROOT = Path(__file__).parents[3]
PAGES = {
    path.stem: blocks
    for path in [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    if (blocks := re.findall(r"```python\n(.*?)```", path.read_text(), re.DOTALL))
}
CHANGES = {
    "s3://my-bucket/": "",
    "s3://bucket/": "",
    "hf://datasets/OWNER/NAME/": "",
    "..1023}": "..0001}",
    "range(90)": "range(2)",
    '"cuda"': '"cpu"',
    'device="gpu"': 'device="cpu"',
    '"auto"': "None",
    '"mixed"': '"cpu"',
    ".gpu()": "",
    "num_workers=16": "num_workers=2",
    "num_workers=8": "num_workers=2",
    "num_workers=4": "num_workers=2",
}
FILE = encode(picture(20, 30))


def source_of(page, *numbers):
    text = "\n".join(PAGES[page][number] for number in numbers)
    for old, new in CHANGES.items():
        text = text.replace(old, new)
    return text


def run(page, *numbers, **names):
    """Runs some of a page's examples, which see `names`, and gives the names afterwards."""
    exec(source_of(page, *numbers), names)
    return names


def first_samples(page, number, *outputs):
    def graph():
        names = run(page, number, fn=fn)
        return [names[output] for output in outputs]

    return [arrays(batch)[0].tobytes() for batch in build(graph, 2).run()]


@pytest.fixture(autouse=True)
def folder(image_folder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return shutil.copytree(image_folder, "imagenet/train")


@pytest.fixture
def torch():
    return pytest.importorskip("torch")


@pytest.fixture
def transform(torch):
    transforms = pytest.importorskip("torchvision.transforms")
    return transforms.Compose([transforms.RandomResizedCrop(16), transforms.ToTensor()])


def test_every_example_has_a_test_here():
    """The page on audio has its own beside its other tests."""
    counts = {page: len(blocks) for page, blocks in PAGES.items() if page != "audio"}
    assert counts == {
        "README": 2,
        "augmentation": 2,
        "data": 1,
        "dynamic": 2,
        "pytorch": 3,
        "serving": 1,
        "storage": 1,
        "streaming": 2,
        "video": 2,
    }


def test_the_readmes_loader(folder, torch, transform):
    given = {"paths": sorted(Path(folder).glob("*/*")), "labels": range(24), "Image": Image}
    ((images, labels),) = run("README", 0, torch=torch, transform=transform, **given)["loader"]
    assert images.shape == (24, 3, 16, 16)
    assert sorted(labels.tolist()) == list(range(24))


def test_the_readmes_pipeline(torch, capsys):
    assert run("README", 1)["batch"]["data"].shape == (256, 3, 224, 224)
    assert "image_random_crop" in capsys.readouterr().out


def test_augmentation(tmp_path, python):
    """Conditionals read the source of the function, so it must be in a file."""
    body = "".join(f"    {line}\n" for line in source_of("augmentation", 0, 1).splitlines())
    (tmp_path / "augment.py").write_text(f"""
from headrace import fn, pipeline_def
@pipeline_def(batch_size=24, enable_conditionals=True)
def graph():
    images = fn.decoders.image(fn.readers.file(file_root="imagenet/train")[0])
    images = before = fn.resize(images, size=[20, 20])
{body}
    return before, images
before, after = (batch.as_array() for batch in graph().run())
print(after.shape, (before != after).mean() > 0.5)
""")
    assert python("augment.py").stdout == "(24, 20, 20, 3) True\n"


def test_zip_archives(folder):
    shutil.make_archive("train", "zip", folder)
    shutil.make_archive("data", "zip", "imagenet")
    Path("train.txt").write_text("class1/08.jpg 7\n")
    lines = source_of("data", 0).splitlines()
    batches = build(lambda: [eval(line)[0] for line in lines], 1).run()
    expected = [Path(folder, name).read_bytes() for name in ("class0/00.jpg", "class1/08.jpg")]
    assert [arrays(batch)[0].tobytes() for batch in batches] == expected


def test_dynamic_mode(torch):
    shapes = []
    names = run("dynamic", 0, train_step=lambda images, labels: shapes.append(images.shape))
    assert shapes == [(256, 3, 224, 224)] * 2
    ndd = names["ndd"]
    reader = ndd.readers.File(file_root="imagenet/train")
    run("dynamic", 1, ndd=ndd, reader=reader, rng=ndd.random.RNG(1))
    assert Path("data-0000.json").exists()


def test_the_loader(folder, transform, capsys):
    from torchvision.datasets import ImageFolder

    assert len(run("pytorch", 0, dataset=ImageFolder(folder, transform))["images"]) == 24
    assert capsys.readouterr().out


def test_using_the_loader_everywhere(torch, python):
    script = source_of("pytorch", 1) + "import torch; loader = torch.utils.data.DataLoader([1])"
    assert python("-c", script + "; print(*loader, loader.explain())").stdout.startswith("tensor")


def test_the_proxy(folder, transform):
    from torchvision.datasets import ImageFolder

    from headrace.plugin.pytorch.experimental import proxy

    @pipeline_def(batch_size=256, device_id=None)
    def graph():
        return fn.resize(fn.decoders.image(fn.external_source(name="files")), size=[8, 8])

    given = {"proxy": proxy, "pipeline": graph(), "ImageFolder": ImageFolder, "np": np}
    assert run("pytorch", 2, root=folder, **given)["images"].shape == (24, 8, 8, 3)


def test_saving():
    pipeline = build(fn.random.uniform, 2)
    assert len(run("serving", 0, pipeline=pipeline, Pipeline=Pipeline)["copy"].run()[0]) == 8


def test_an_address(folder):
    assert first_samples("storage", 0, "files") == [Path(folder, "class0/00.jpg").read_bytes()]


def test_shards():
    for shard in range(2):
        members = {f"{shard}.jpg": FILE, f"{shard}.cls": b"7"}
        Path(f"train-{shard:04}.tar").write_bytes(writing.tar(members.items()))
    assert first_samples("streaming", 0, "images", "labels") == [FILE, b"7"]


def test_parquet():
    pyarrow, parquet = (pytest.importorskip(name) for name in ("pyarrow", "pyarrow.parquet"))
    Path("data").mkdir()
    table = pyarrow.table({"image": [FILE] * 3, "label": [7] * 3, "text": ["a wave"] * 3})
    parquet.write_table(table, "data/train-0.parquet")
    assert first_samples("streaming", 1, "images", "captions") == [FILE, b"a wave"]


def test_video():
    path = make_video(Path("kinetics/train/waving/a.mp4"), frames=75, size="64x48", rate=25)
    clips = run("video", 0, fn=fn, pipeline_def=pipeline_def, MEAN=MEAN, STD=STD)["clips"]
    assert clips().run()[0].as_array().shape == (16, 3, 16, 224, 224)
    Path("a.tar").write_bytes(writing.tar([("a.mp4", path.read_bytes()), ("a.cls", b"0")]))
    pipeline = build(lambda: run("video", 1, fn=fn, shards="a.tar")["frames"], 1)
    assert pipeline.run()[0].as_array().shape == (1, 16, 48, 64, 3)
