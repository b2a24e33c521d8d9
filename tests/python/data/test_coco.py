"""COCO's JSON as labelling tools and Python write it, and with faults."""

import json
import os
import warnings

import pytest

import writing
from headrace import fn
from helpers import assert_same, build, own_warnings, samples_of

NAN = float("nan")
BOX, TRIANGLE = [2, 3, 10, 12], [2, 3, 12, 3, 12, 15]

pytestmark = pytest.mark.filterwarnings("error")


def image(id=1, name="0.jpg", **more):
    return {"id": id, "file_name": name, "width": 40, "height": 30, **more}


def annotation(image_id=1, category_id=1, **more):
    return {"image_id": image_id, "category_id": category_id, "bbox": BOX, **more}


def data_set(images=None, annotations=None, categories=(1, 2), **more):
    return {
        "images": images or [image()],
        "annotations": annotations or [annotation()],
        "categories": [{"id": id} for id in categories],
        **more,
    }


@pytest.fixture
def reader(tmp_path):
    for index in range(4):
        (tmp_path / f"{index}.jpg").write_text(str(index))

    def make(data, **arguments):
        path = tmp_path / "a.json"
        path.write_bytes(data if isinstance(data, bytes) else json.dumps(data).encode())
        return lambda: fn.readers.coco(
            annotations_file=path, file_root=tmp_path, name="r", **arguments
        )

    return make


@pytest.fixture
def epoch(reader):
    """Each sample as its file's text, and then its other outputs as lists."""

    def read(data, **arguments):
        pipeline = build(reader(data, **arguments), 1)
        samples = [[b.at(0) for b in pipeline.run()] for _ in range(pipeline.epoch_size("r"))]
        return [(s[0].tobytes().decode(), *(array.tolist() for array in s[1:])) for s in samples]

    return read


def one_warning(read, message):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        result = read()
    assert len(own_warnings(caught)) == 1
    assert message in str(caught[0].message)
    return result


ONE_BOX = [("0", [BOX], [1])]


def test_coco_as_other_tools_save_it(reader):
    def read(data):
        outputs = samples_of(reader(data, pixelwise_masks=True, image_ids=True), 4)
        return [sample for output in outputs for sample in output]

    clean = writing.coco()
    expected = read(clean)
    text = json.dumps(dict(reversed(clean.items())), indent=2).replace("\n", "\r\n")
    for item in clean["images"]:
        item |= {"id": str(item["id"]), "width": float(item["width"])}
    clean["annotations"].append({"image_id": 0, "caption": "a caption"})
    for data in (text.encode("utf-8-sig"), text.encode("utf-16"), clean):
        assert_same(read(data), expected)


@pytest.mark.parametrize(
    "value",
    [
        b"NaN",
        b"[Infinity, -Infinity, 1e999, null]",
        b"9" * 400,
        rb'"\ud800 \udc00\ud800 \\ud800 \ud83d\ude00 \u0000 \" \udce9"',
        rb'{"\udfff": "\\", "\ud800": "\ud800"}',
        b'"caf\xe9 \xff"',
        b"[" * 100_000 + b"]" * 100_000,
    ],
    ids=range(7),
)
def test_an_unused_field_may_hold_anything(epoch, value):
    data = data_set(
        [image(width="?", height="?")], [annotation(id="?", segmentation="?")], info="?"
    )
    assert epoch(json.dumps(data).encode().replace(b'"?"', value)) == ONE_BOX


def test_unused_masks_leave_their_neighbours_alone(epoch):
    masks = [[TRIANGLE, TRIANGLE], TRIANGLE, [[1, -2e-9, NAN], [[3], 4]], "segmentation", None]
    objects = [{"segmentation": mask, **annotation()} for mask in masks]
    for indent in (None, 1):
        text = json.dumps(data_set(None, objects), indent=indent)
        assert epoch(text.encode()) == [("0", [BOX] * 5, [1] * 5)]


def test_the_last_of_two_members_wins(epoch):
    text = json.dumps(data_set()).replace('"bbox"', '"bbox": [0], "category_id": 2, "bbox"')
    text = '{"images": [{"id": 7, "file_name": "1.jpg"}], ' + text[1:]
    assert epoch(text.encode()) == [("0", [BOX], [2])]


@pytest.mark.parametrize("name", ["é😀.jpg", os.fsdecode(b"caf\xe9 \xff.jpg"), 'a"\n.jpg'])
def test_a_name_is_the_file_that_python_would_open(epoch, tmp_path, name):
    (tmp_path / name).write_text("0")
    assert epoch(data_set([image(name=name)])) == ONE_BOX


def test_backslashes_separate_folders_unless_a_file_has_them(epoch, tmp_path):
    (tmp_path / "a/b").mkdir(parents=True)
    for name in ("a/b/c.jpg", "a/d.jpg", "a\\d.jpg"):
        (tmp_path / name).write_text(name)
    samples = epoch(data_set([image(1, ".\\a\\b/c.jpg"), image(2, "a\\d.jpg")]))
    assert [sample[0] for sample in samples] == ["a/b/c.jpg", "a\\d.jpg"]


@pytest.mark.parametrize(
    "ids",
    [
        ["a", "ab", "b"],
        [9, "10", "frame"],
        [1, "01", "1"],
        [2**63 - 1, 2**63, 2**63 + 1],
        [2**100, 2**100 + 1, 2**100 + 2],
        ["9" * 30, "9" * 31, "9" * 32],
        [1, 1.25, 1.5],
        ["a\0a", "a\0b", "\ud800"],
    ],
    ids=range(8),
)
def test_different_ids_stay_apart_and_give_the_order(epoch, ids):
    images = [image(ids[i], f"{i}.jpg") for i in (2, 0, 1)]
    data = data_set(images, [annotation(id, id, id=id) for id in ids], ids)
    assert epoch(data) == [(str(i), [BOX], [i + 1]) for i in range(3)]


@pytest.mark.parametrize(("listed", "used"), [(3, "3"), ("003", 3), (3.0, 3), (1, True)])
def test_an_id_may_be_spelled_in_two_ways(epoch, listed, used):
    assert epoch(data_set([image(listed)], [annotation(used, used)], [listed])) == ONE_BOX


def test_words_cannot_be_outputs(epoch):
    data = data_set([image("a")], [annotation("a", "cat")], ["cat"])
    with pytest.raises(RuntimeError, match=r"0\.jpg: its id is no whole number"):
        epoch(data, image_ids=True)
    with pytest.raises(RuntimeError, match=r"annotations\[0\]: .*`avoid_class_remapping` cannot"):
        epoch(data, avoid_class_remapping=True)


def test_categories_get_dalis_labels(epoch):
    data = data_set(None, [annotation(1, id) for id in (1, 2, 3, 9, None)], (1, 1, 2, 1, 3))
    samples = one_warning(lambda: epoch(data), "2 annotation(s) of categories that it does not")
    assert samples[0][2] == [1, 3, 5, 0, 0]


def test_classes_are_named_by_label(reader):
    contents = build(reader(writing.coco()), 1).reader_contents()
    assert contents.classes == ["", "c7", "c90", "c2", "c40"]


def test_of_images_with_one_id_the_last_is_read(epoch):
    assert epoch(data_set([image()] * 3)) == ONE_BOX
    data = data_set([image(name="1.jpg"), image()])
    assert one_warning(lambda: epoch(data), "has the same id, such as images[0]") == ONE_BOX


def test_annotations_of_unknown_images_get_one_warning(epoch):
    strays = [annotation(2, 99), annotation("b", bbox=[0] * 4), annotation(None, bbox=[1]), {}]
    data = data_set(None, [annotation(), *strays])
    assert one_warning(lambda: epoch(data), "4 annotation(s) of images that it does not") == ONE_BOX


def test_values_that_are_not_objects_get_one_warning(epoch):
    data = data_set([None, image()], [annotation(), 3])
    assert one_warning(lambda: epoch(data), "2 value(s) in its lists") == ONE_BOX


def test_images_alone_are_a_data_set(epoch):
    for more in ({}, {"annotations": None, "categories": None}):
        assert epoch({"images": [image()], **more}) == [("0", [], [])]


def test_numbers_may_be_strings(epoch):
    spelled = annotation(bbox=["2", "3.0", " 1e1", 12], segmentation=[list(map(str, TRIANGLE))])
    data = data_set([image(width="40.0", height="30")], [spelled])
    arguments = {"polygon_masks": True, "ratio": True}
    assert epoch(data, **arguments) == epoch(
        data_set(None, [annotation(segmentation=[TRIANGLE])]), **arguments
    )


def test_crowds_however_they_are_marked(epoch):
    for flags, samples in [
        ([1, True, 1.0, "1", "True"], [("0", [], [])]),
        ([0, False, None, NAN, "0", "false"], ONE_BOX),
    ]:
        for flag in flags:
            data = data_set(None, [annotation(iscrowd=flag)])
            assert epoch(data, include_iscrowd=False) == samples


@pytest.mark.parametrize("box", [None, [], NAN, "", [9, 9, -4, 4]], ids=repr)
def test_an_annotation_without_a_box_gets_a_warning(epoch, box):
    data = data_set(None, [annotation(), annotation(bbox=box)])
    assert one_warning(lambda: epoch(data), "1 annotation(s) without a box") == ONE_BOX


@pytest.mark.parametrize("mask", [None, [], [[]], [None], {}, NAN, "", {"counts": []}], ids=repr)
def test_an_object_may_have_no_mask(epoch, mask):
    samples = epoch(data_set(None, [annotation(segmentation=mask)]), pixelwise_masks=True)
    assert samples == [(*ONE_BOX[0], [[[0]] * 40] * 30)]


def test_polygons_in_other_forms(epoch):
    def read(mask, **more):
        return epoch(data_set(None, [annotation(segmentation=mask, **more)]), polygon_masks=True)

    expected = [(*ONE_BOX[0], [[0, 0, 3]], [[2, 3], [12, 3], [12, 15]])]
    assert read(TRIANGLE) == expected
    assert read([TRIANGLE], bbox=[]) == expected
    assert one_warning(lambda: read([[*TRIANGLE, 7]]), "an odd number of coordinates") == expected
    one_warning(lambda: read([[2, 3], [12, 3], [12, 15]]), "under three vertices")
    assert read({"counts": "damaged, but not used"}) == [(*ONE_BOX[0], [], [])]


def test_a_checkpoint_does_not_count_objects_without_a_box(reader):
    """The first release left them out, and its checkpoints must load."""
    pipeline = build(reader(data_set([image(), image(2, "1.jpg")]), polygon_masks=True), 1)
    pipeline.run()
    state = pipeline.checkpoint()
    objects = [annotation(), annotation(2, bbox=None, segmentation=[TRIANGLE])]
    data = data_set([image(), image(2, "1.jpg")], objects)
    resumed = build(reader(data, polygon_masks=True), 1, checkpoint=state)
    assert resumed.run()[1].at(0).tolist() == [BOX]


@pytest.mark.parametrize(
    ("section", "change", "message"),
    [
        ("annotations", {"bbox": [1, 2, 3]}, r'a\.json: line 1, .*annotations\[0\]: its "bbox"'),
        ("annotations", {"bbox": [1, 2, 3, NAN]}, "a coordinate must be a number"),
        ("annotations", {"bbox": [1, 2, 3, "4,5"]}, "a coordinate must be a number"),
        ("annotations", {"segmentation": [[1, 2, 3]]}, "x and y in turn"),
        ("annotations", {"segmentation": "mask.png"}, 'must be polygons, or have "counts"'),
        ("annotations", {"segmentation": {"counts": [5, 5]}}, r"\.jpg: a mask has 10 pixels"),
        (
            "annotations",
            {"segmentation": {"size": [40, 30], "counts": [0, 1200]}},
            "its mask is 30 x 40, but its image is 40 x 30",
        ),
        ("categories", {"id": None}, r'categories\[0\]: its "id" must be a number or a string'),
        ("images", {"id": [1]}, r'images\[0\]: its "id" must be a number or a string'),
        ("images", {"file_name": "gone.jpg"}, r"cannot open .*gone\.jpg"),
        ("images", {"file_name": "0.jpg\0x"}, r'images\[0\]: it has no "file_name"'),
        ("images", {"width": 2**20, "height": 2**20}, "mask is over the limit"),
        ("images", {"width": None}, "do not give its size"),
    ],
)
def test_bad_coco_entries(epoch, section, change, message):
    data = data_set()
    data[section][0] |= change
    with pytest.raises(RuntimeError, match=message):
        epoch(data, pixelwise_masks=True)


def test_a_fault_costs_only_its_image(reader, epoch):
    data = data_set([image(), image(2, "1.jpg")], [annotation(), annotation(2, bbox=[1])])
    with pytest.raises(RuntimeError, match=r"annotations\[1\]"):
        build(reader(data), 1).build()
    assert epoch(data, images=["0.jpg"]) == ONE_BOX
    pipeline = build(reader(data), 2, on_error="skip")
    with pytest.warns(match=r"1\.jpg: .*annotations\[1\]"):
        assert pipeline.run()[1].as_array().tolist() == [[BOX], [BOX]]


def test_an_error_has_its_place_in_the_file(epoch):
    data = {"info": "\n\n\udce9\ud800", **data_set(None, [annotation(bbox=[1])])}
    text = json.dumps(data, indent=1)
    byte = text.index("image_id")
    line = text.count("\n", 0, byte) + 1
    with pytest.raises(RuntimeError, match=rf"a\.json: line {line}, byte {byte}: annotations"):
        epoch(text.encode())
    with pytest.raises(RuntimeError, match=rf"a\.json: line {line}, byte {byte - 1}: "):
        epoch(text.replace('"image_id"', "image_id").encode())


def test_bad_coco_files(epoch):
    text = json.dumps(writing.coco()).encode()
    for data, message in [
        *((text[:length], "truncated") for length in range(880, 920)),
        (b'{"info": ' + b'{"a":' * 100_000, "truncated"),
        (b"[]", "expected '{'"),
        (b"", "the file is empty"),
        (b"<html>", "an HTML or XML page"),
        (text + b"\n" + text, "line 2, .*content after"),
        (b"{}", 'it has no "images"'),
        ({"images": [image()], "annotations": {"a": 1}}, 'its "annotations" must be a list'),
    ]:
        with pytest.raises(RuntimeError, match=message):
            epoch(data)
