"""Common data sets, with their real libraries: the same batches as from PyTorch's loader."""

import csv
import functools
import json
import os
import pickle
import random
import tarfile

import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from helpers import picture

torch = pytest.importorskip("torch")
torchvision = pytest.importorskip("torchvision")

from torch.utils import data  # noqa: E402
from torchvision import datasets, tv_tensors  # noqa: E402
from torchvision import transforms as v1  # noqa: E402
from torchvision.io import decode_image  # noqa: E402
from torchvision.transforms import v2  # noqa: E402

from recording import MEAN, STD, Photos, compare, open_rgb  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:Headrace", "ignore:This DataLoader will create")
os.environ["NO_ALBUMENTATIONS_UPDATE"] = "1"  # it would ask a server as it is imported
BICUBIC, LEVEL = v1.InterpolationMode.BICUBIC, 1 / 255 / min(STD)
FINISH = [v1.ToTensor(), v1.Normalize(MEAN, STD)]
V2_FINISH = [v2.ToDtype(torch.float32, scale=True), v2.Normalize(MEAN, STD), v2.ToPureTensor()]
PLAIN = v1.Compose([v1.RandomResizedCrop(64), v1.RandomHorizontalFlip(), *FINISH])


@pytest.fixture(params=[0, 2], ids=["no workers", "workers"])
def check(request, device):
    return functools.partial(compare, device=device, num_workers=request.param, shuffle=True)


@pytest.fixture
def paths(image_folder):
    return sorted(map(str, image_folder.rglob("*.jpg")))


def timm_transform(**options):
    return pytest.importorskip("timm.data").create_transform(64, **options)


def open_clip_transform(**options):
    return pytest.importorskip("open_clip").image_transform(64, **options)


def blur(image):
    return image.filter(ImageFilter.GaussianBlur(random.uniform(0.1, 2)))


def self_distillation(blurring, solarizing):
    """Two large views and several small ones, with DINO's augmentations."""

    def view(size, scale, *last):
        jitter = v1.RandomApply([v1.ColorJitter(0.4, 0.4, 0.2, 0.1)], 0.8)
        crop = v1.RandomResizedCrop(size, scale, interpolation=BICUBIC)
        steps = [crop, v1.RandomHorizontalFlip(), jitter, v1.RandomGrayscale(0.2)]
        return v1.Compose([*steps, v1.RandomApply([blurring]), *last, *FINISH])

    views = [view(64, (0.4, 1)), view(64, (0.4, 1), solarizing), *[view(24, (0.05, 0.4))] * 4]
    return lambda image: [make(image) for make in views]


def reference_preset(t, augment):
    """What torchvision's reference scripts train with."""
    crop = t.RandomResizedCrop(64, antialias=True)
    finish = [t.PILToTensor(), t.ConvertImageDtype(torch.float), t.Normalize(MEAN, STD)]
    return t.Compose([crop, t.RandomHorizontalFlip(), augment, *finish, t.RandomErasing(0.5)])


TRANSFORMS = {
    "plain": lambda: PLAIN,
    "MAE": lambda: v1.Compose([v1.RandomResizedCrop(64, (0.2, 1), interpolation=3), *FINISH]),
    "timm validation": timm_transform,
    "timm training": lambda: timm_transform(is_training=True, interpolation="random"),
    "timm RandAugment": lambda: timm_transform(
        is_training=True,
        auto_augment="rand-m9-mstd0.5-inc1",
        interpolation="bicubic",
        re_prob=0.25,
        re_mode="pixel",
    ),
    "timm AutoAugment": lambda: timm_transform(is_training=True, auto_augment="original"),
    "timm with borders": lambda: timm_transform(crop_mode="border"),
    "weights": torchvision.models.ResNet50_Weights.DEFAULT.transforms,
    "preset": lambda: reference_preset(v1, v1.TrivialAugmentWide(interpolation=BICUBIC)),
    "preset of v2": lambda: reference_preset(v2, v2.RandAugment()),
    "open_clip validation": lambda: open_clip_transform(is_train=False),
    "open_clip training": lambda: open_clip_transform(
        is_train=True,
        aug_cfg={
            "use_timm": True,
            "color_jitter": (0.3, 0.3, 0.3, 0.1),
        },
    ),
    "DINO": lambda: self_distillation(blur, v1.RandomApply([ImageOps.solarize])),
    "lightly's SimCLR": lambda: pytest.importorskip("lightly.transforms").SimCLRTransform(64),
    "v2 on tensors": lambda: v2.Compose(
        [v2.ToImage(), v2.RandomResizedCrop(64), v2.ColorJitter(0.4, 0.4, 0.4, 0.1), *V2_FINISH]
    ),
}


@pytest.mark.parametrize("name", TRANSFORMS)
def test_transforms(check, paths, name, monkeypatch):
    monkeypatch.setenv("LIGHTLY_DID_VERSION_CHECK", "True")  # or it would ask a server
    check(Photos(paths, TRANSFORMS[name]()), epochs=2)


def test_dinov2(check, paths):
    def collate(samples):
        def gather(first, last):
            return torch.stack(
                [views[k] for k in range(first, last) for views, _ in samples]
            ).half()

        return {"large": gather(0, 2), "small": gather(2, 6), "masks": torch.rand(8, 16) < 0.3}

    views = self_distillation(v1.GaussianBlur(9), v1.RandomSolarize(128))
    check(Photos(paths, views), collate_fn=collate, tolerance=LEVEL * 1.1)


def test_timms_data_set(check, image_folder):
    transform = timm_transform(is_training=True)
    check(pytest.importorskip("timm.data").ImageDataset(str(image_folder), transform=transform))


class Listed(data.Dataset):
    def __init__(self, listing, read, transform):
        with open(listing) as file:
            self.rows = list(csv.DictReader(file))
        self.read, self.transform = read, transform

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, index):
        row = self.rows[index]
        return {
            "image": self.transform(self.read(row["path"])),
            "y": int(row["y"]),
            "id": row["path"],
        }


@pytest.fixture
def listing(paths, tmp_path):
    (tmp_path / "a.csv").write_text("path,y\n" + "".join(f"{p},{len(p)}\n" for p in paths))
    return tmp_path / "a.csv"


def test_a_csv_file_with_pillow(check, listing):
    check(Listed(listing, open_rgb, PLAIN))


def test_a_csv_file_with_decode_image(check, listing):
    transform = v2.Compose([v2.RandomResizedCrop(64), v2.RandomHorizontalFlip(), *V2_FINISH])
    check(Listed(listing, decode_image, transform))


def test_a_csv_file_with_opencv_and_albumentations(check, listing):
    cv2, albumentations = pytest.importorskip("cv2"), pytest.importorskip("albumentations")

    def make():
        steps = albumentations.Compose([albumentations.RandomCrop(64, 64)], seed=1)
        return Listed(listing, cv2.imread, lambda array: steps(image=array)["image"])

    with pytest.warns(match=r"0% of .* Listed\.__getitem__ at .*test_recipes.py.* opened no JPEG"):
        check(make, share=0)


def test_cifar(check, tmp_path, monkeypatch):
    monkeypatch.setattr(datasets.cifar, "check_integrity", lambda *_: True)
    folder = tmp_path / datasets.CIFAR10.base_folder
    folder.mkdir()
    images = [picture(32, 32, seed=seed).transpose(2, 0, 1).ravel() for seed in range(90)]
    (folder / "test_batch").write_bytes(pickle.dumps({"data": images, "labels": range(90)}))
    (folder / "batches.meta").write_bytes(pickle.dumps({"label_names": []}))
    transform = v1.Compose([v1.RandomCrop(32, 4), v1.RandomHorizontalFlip(), *FINISH])
    with pytest.warns(match="0% of the samples were accelerated") as caught:
        check(datasets.CIFAR10(tmp_path, False, transform), share=0, epochs=2)
    assert sum("accelerated" in str(warning.message) for warning in caught) == 1


class WithIndex(datasets.ImageFolder):
    def __getitem__(self, index):
        return *super().__getitem__(index), index


def test_a_subclass_of_image_folder(check, image_folder):
    check(WithIndex(image_folder, PLAIN))


def test_joined_and_split_data_sets(check, image_folder, paths):
    whole = data.ConcatDataset([datasets.ImageFolder(image_folder, PLAIN), Photos(paths, PLAIN)])
    check(data.random_split(whole, [0.75, 0.25])[0])


def test_mixup_and_cutmix(check, image_folder):
    mix = v2.RandomChoice([v2.MixUp(num_classes=3), v2.CutMix(num_classes=3)])
    dataset = datasets.ImageFolder(image_folder, PLAIN)
    check(dataset, collate_fn=lambda batch: mix(*data.default_collate(batch)), tolerance=1e-6)


def test_timms_mixup(check, image_folder):
    mix = pytest.importorskip("timm.data").Mixup(0.8, 1, num_classes=3)
    dataset = datasets.ImageFolder(image_folder, PLAIN)
    check(dataset, collate_fn=lambda batch: mix(*data.default_collate(batch)), tolerance=1e-6)


def test_padding_images_to_one_size(check, paths):
    def collate(samples):
        sizes = [image.shape for image, _ in samples]
        padded = torch.zeros([len(samples), *map(max, zip(*sizes, strict=True))])
        for (image, _), place in zip(samples, padded, strict=True):
            place[:, : image.shape[1], : image.shape[2]].copy_(image)
        return padded

    check(Photos(paths, v1.Compose(FINISH)), collate_fn=collate)


@pytest.fixture(params=["paths", "bytes"])
def hub_data_set(request, paths):
    hub = pytest.importorskip("datasets")
    read = (lambda path: path) if request.param == "paths" else lambda path: open(path, "rb").read()  # noqa: SIM115
    columns = {"image": [*map(read, paths)], "label": range(len(paths))}
    return lambda change: (
        hub.Dataset.from_dict(columns).cast_column("image", hub.Image()).with_transform(change)
    )


def test_hugging_faces_data_sets(check, hub_data_set):
    def change(rows):
        return {
            "pixel_values": [PLAIN(i.convert("RGB")) for i in rows["image"]],
            "y": rows["label"],
        }

    check(lambda: hub_data_set(change))


@pytest.mark.parametrize("name", ["ViT", "CLIP", "ConvNext", "Siglip", "ViT-Pil", "CLIP-Pil"])
def test_hugging_faces_image_processors(check, hub_data_set, name):
    model, _, backend = name.partition("-")
    processor = getattr(pytest.importorskip("transformers"), f"{model}ImageProcessor{backend}")()

    def change(rows):
        return {**processor(rows["image"], return_tensors="pt"), "labels": rows["label"]}

    check(lambda: hub_data_set(change))


def test_an_image_processor_in_the_collate_function(check, paths):
    processor = pytest.importorskip("transformers").ViTImageProcessor()
    check(
        Photos(paths, lambda image: image),
        collate_fn=lambda samples: processor([image for image, _ in samples], return_tensors="pt"),
    )


def test_preprocessing_for_diffusion(check, hub_data_set):
    steps = [v1.Resize(64), v1.RandomCrop(64), v1.RandomHorizontalFlip(), v1.ToTensor()]
    transform = v1.Compose([*steps, v1.Normalize([0.5], [0.5])])

    def change(rows):
        rows["pixel_values"] = [transform(image.convert("RGB")) for image in rows["image"]]
        return rows

    def collate(samples):
        images = torch.stack([sample["pixel_values"] for sample in samples])
        return {"pixel_values": images.to(memory_format=torch.contiguous_format).float()}

    check(lambda: hub_data_set(change), collate_fn=collate)


@pytest.mark.parametrize("batches_itself", [False, True])
def test_webdataset(check, paths, tmp_path, batches_itself):
    webdataset = pytest.importorskip("webdataset")
    for shard in range(2):
        with tarfile.open(tmp_path / f"{shard}.tar", "w") as archive:
            for number, path in enumerate(paths[shard::2]):
                (tmp_path / "label").write_text(str(number))
                archive.add(path, f"{shard}{number}.jpg")
                archive.add(tmp_path / "label", f"{shard}{number}.cls")

    def make():
        samples = webdataset.WebDataset(f"{tmp_path}/{{0..1}}.tar", shardshuffle=False).decode(
            "pil"
        )
        samples = samples.shuffle(6, rng=random.Random(1)).to_tuple("jpg", "cls").map_tuple(PLAIN)
        return samples.batched(4) if batches_itself else samples

    check(make, batch_size=None if batches_itself else 4, shuffle=None)


def test_coco_with_boxes_and_masks(check, paths, tmp_path):
    pytest.importorskip("pycocotools")
    images = [
        {"id": number, "file_name": path, "width": width, "height": height}
        for number, path in enumerate(paths)
        for width, height in [Image.open(path).size]
    ]
    shapes = [
        {"id": n, "image_id": n // 2, "category_id": n % 3, "bbox": [5 + n, 9, 50, 60]}
        | {"segmentation": [[5 + n, 9, 55 + n, 30, 20 + n, 69]], "iscrowd": 0}
        for n in range(2 * len(paths))
    ]
    (tmp_path / "a.json").write_text(json.dumps({"images": images, "annotations": shapes}))
    steps = [
        v2.ToImage(),
        v2.RandomPhotometricDistort(p=1),
        v2.RandomZoomOut({tv_tensors.Image: (123, 117, 104), "others": 0}, (1, 2)),
        v2.RandomIoUCrop(),
        v2.RandomHorizontalFlip(),
        v2.ScaleJitter((80, 80), (0.5, 2)),
        v2.SanitizeBoundingBoxes(),
        v2.ToDtype(torch.float32, scale=True),
    ]
    dataset = datasets.CocoDetection("/", tmp_path / "a.json", transforms=v2.Compose(steps))
    dataset = datasets.wrap_dataset_for_transforms_v2(dataset, ["boxes", "labels", "masks"])
    check(dataset, collate_fn=lambda batch: tuple(zip(*batch, strict=True)))


def test_voc_with_masks(check, paths, tmp_path):
    root = tmp_path / "VOCdevkit/VOC2012"
    for folder in ("JPEGImages", "SegmentationClass", "ImageSets/Segmentation"):
        (root / folder).mkdir(parents=True)
    (root / "ImageSets/Segmentation/train.txt").write_text("\n".join(map(str, range(len(paths)))))
    for number, path in enumerate(paths):
        (root / f"JPEGImages/{number}.jpg").symlink_to(path)
        Image.open(path).quantize(21).save(root / f"SegmentationClass/{number}.png")
    steps = [
        v2.RandomShortestSize(range(50, 200, 7)),
        v2.RandomCrop(80, pad_if_needed=True, fill={tv_tensors.Mask: 255, "others": 0}),
        v2.RandomHorizontalFlip(),
        v2.ToImage(),
        v2.ToDtype({tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64}, scale=True),
        v2.Normalize(MEAN, STD),
    ]
    dataset = datasets.VOCSegmentation(tmp_path, transforms=v2.Compose(steps))
    loader = check(datasets.wrap_dataset_for_transforms_v2(dataset))
    assert "real pixels" not in loader.explain()  # not for the masks either


def test_reseeding_to_give_an_image_and_its_mask_one_crop(check, paths):
    def both(image):
        seed, views = np.random.randint(1 << 30), []
        for each in (image, image.convert("L")):
            torch.manual_seed(seed)
            views.append(v1.PILToTensor()(v1.RandomCrop(40)(each)))
        return views

    check(Photos(paths, both))
