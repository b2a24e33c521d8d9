"""`headrace check`."""

import json
import os
import shutil

import pytest

import writing
from headrace._cli import main
from helpers import encode, picture

JPEG, PNG = encode(picture(64, 90)), encode(picture(10, 20)[..., 0], "PNG")
DAMAGED = JPEG[:1500] + b"\xff\xd3" + JPEG[1502:]


@pytest.fixture
def check(capsys):
    def run(*arguments, status=0):
        assert main(["check", *map(str, arguments)]) == status
        output = capsys.readouterr()
        return json.loads(output.out) if "--json" in arguments else output.out + output.err

    return run


def test_a_clean_folder(check, image_folder):
    text = check(image_folder)
    assert "Samples:  24, of which 24 decode\nClasses:  3, of 8 to 8 samples: class0 8," in text
    assert "Formats:  JPEG 24" in text
    assert "Height:   least 90, median 167, most 251" in text


def test_a_folder_with_everything_wrong(check, image_folder, tmp_path):
    root = shutil.copytree(image_folder, tmp_path / "data")
    for name in ("empty", ".ipynb_checkpoints"):
        (root / name).mkdir()
    files = {
        "loose.jpg": JPEG,
        "class0/Thumbs.db": b"",
        "class0/._0.jpg": b"",
        "class0/gray.jpg": PNG,
    }
    files |= {"class1/damaged.jpg": DAMAGED, 'class1/"cut"\n\udcff.jpg': JPEG[:2000]}
    files |= {f"class2/x{i:03}.jpg": b"<html>" for i in range(300)}
    for name, data in files.items():
        (root / name).write_bytes(data)
    os.symlink("gone", root / "class2/z.jpg")
    report = check(root, "--json", status=1)
    assert (report["samples"], report["decoded"]) == (328, 26)
    assert report["classes"] == {"class0": 9, "class1": 9, "class2": 8, "empty": 0}
    assert report["formats"] == {"JPEG": 25, "PNG": 1}
    assert report["pixels"] == {"3 x uint8": 25, "1 x uint8": 1}
    assert report["left_out"] == {
        "count": 3,
        "names": ["class0/._0.jpg", "class0/Thumbs.db", "loose.jpg"],
    }
    assert len(report["warnings"]) == 2
    assert [entry["source"] for entry in report["damaged"]] == [str(root / "class1/damaged.jpg")]
    assert len(report["bad"]) == 302
    assert report["bad"][0] == {
        "source": str(root / 'class1/"cut"\n\udcff.jpg'),
        "reason": "the JPEG is truncated",
    }
    assert r'class1/"cut"\n\udcff.jpg: the JPEG is truncated' in check(root, status=1)
    assert "`max_pixels`" in check(image_folder, "--max-pixels", 100, status=1)


SAMPLES = [(JPEG, 3), (PNG, 3), (b"words", 4), (JPEG, 5)]
COCO = {
    "images": [{"id": i, "file_name": f"{i}.jpg"} for i in range(4)],
    "annotations": [
        {"image_id": i, "category_id": s[1], "bbox": [0, 0, 1, 1]} for i, s in enumerate(SAMPLES)
    ],
}
DATA_SETS = {
    "a.tar": writing.tar(
        m for i, (d, n) in enumerate(SAMPLES) for m in [(f"{i}.JPEG", d), (f"{i}.cls", b"%d\n" % n)]
    ),
    "train-00000-of-00001": writing.tfrecord(
        writing.example({"image/encoded": d, "image/class/label": [n]}) for d, n in SAMPLES
    ),
    "a.rec": writing.recordio(SAMPLES),
    "a.csv": "".join(f"{i}.jpg,{n}\n" for i, (_, n) in enumerate(SAMPLES)).encode(),
    "a.json": json.dumps(COCO).encode(),
}


@pytest.mark.parametrize("name", DATA_SETS)
def test_every_kind_of_data_set(check, tmp_path, name):
    (tmp_path / name).write_bytes(DATA_SETS[name])
    for index, (data, _) in enumerate(SAMPLES):
        (tmp_path / f"{index}.jpg").write_bytes(data)
    report = check(tmp_path / name, "--json", status=1)
    assert (report["classes"], report["formats"]) == ({"3": 2, "5": 1}, {"JPEG": 2, "PNG": 1})
    assert [entry["reason"] for entry in report["bad"]] == [
        "the file is not an image in a supported format"
    ]


def test_coco_from_a_labelling_tool(check, tmp_path):
    (tmp_path / "images").mkdir()
    for name in "abc":
        (tmp_path / f"images/{name}.jpg").write_bytes(JPEG)
    objects = [("a", "cat", 4), ("b", "bird", 4), ("c", "cat", 3), ("gone", "cat", 4)]
    content = {
        "images": [{"id": name, "file_name": f"images\\{name}.jpg"} for name in "abca"],
        "categories": [{"id": "cat"}, {"id": "d", "name": "dog"}],
        "annotations": [
            {"image_id": image, "category_id": category, "bbox": [1] * count, "area": float("nan")}
            for image, category, count in objects
        ],
    }
    (tmp_path / "a.json").write_text(json.dumps(content))
    report = check(tmp_path / "a.json", "--json", status=1)
    assert (report["samples"], report["decoded"]) == (3, 2)
    assert report["classes"] == {"cat": 1, "dog": 0, "(unlisted)": 1}
    assert len(report["warnings"]) == 2
    (bad,) = report["bad"]
    assert bad["source"] == str(tmp_path / "images/c.jpg")
    assert 'annotations[2]: its "bbox" must be four numbers' in bad["reason"]


def test_a_folder_of_shards_and_what_cannot_be_read(check, tmp_path):
    whole = writing.tar([("a.jpg", JPEG), ("b.jpg", JPEG)])
    (tmp_path / "0.tar").write_bytes(whole)
    (tmp_path / "1.tar").write_bytes(whole[: len(JPEG) + 2000])
    report = check(tmp_path, "--json", status=1)
    assert report["decoded"] == 3
    assert "truncated" in report["bad"][0]["reason"]
    assert "No such file" in check(tmp_path / "gone", status=1)


@pytest.mark.parametrize(
    ("flags", "named"),
    [
        (["--threads", 10**12], "--threads"),
        (["--max-pixels", 2**60], "--max-pixels"),
        (["--kind", "tfrecord", "--image", "a", "--label", "a"], "--image and --label"),
    ],
)
def test_a_wrong_flag_is_named(python, image_folder, flags, named):
    status = 1 if "--kind" in flags else 2
    errors = python("-m", "headrace", "check", image_folder, *flags, status=status).stderr
    assert named in errors.splitlines()[-1]
    assert "Traceback" not in errors
