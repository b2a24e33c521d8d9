"""Libraries that build their own loaders."""

import os

import pytest

torch = pytest.importorskip("torch")
pytest.importorskip("torchvision")

from torch.utils import data  # noqa: E402
from torchvision import transforms as t  # noqa: E402

from headrace.plugin.pytorch import DataLoader, use_everywhere  # noqa: E402
from recording import MEAN, STD, Photos, assert_same, run, seed_all, share_of  # noqa: E402

pytestmark = pytest.mark.filterwarnings("error:Headrace", "error:Accelerate is replacing")
RANDOM = t.Compose([t.RandomResizedCrop(32), t.ToTensor()])
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


@pytest.fixture
def photos(image_folder):
    return Photos(image_folder.rglob("*.jpg"), RANDOM)


def test_persistent_workers_on_either_side_of_the_block(photos):
    loader = data.DataLoader(photos, 24, num_workers=1, persistent_workers=True)
    with use_everywhere():
        batches = [*loader, *loader]
    assert [images.shape for images, _ in (*batches, *loader)] == [(24, 3, 32, 32)] * 3
    assert loader.explain() == "100% of the samples were accelerated: 48 of 48."


def test_a_plain_loader_until_the_block_ends(photos):
    def batches_of(loader):
        seed_all(1)
        loop = iter(loader)
        return torch.rand(1).item(), len(loop), list(loop)

    loader = data.DataLoader(photos, 5, True, num_workers=2)
    expected = batches_of(loader)
    with use_everywhere(DEVICE):
        assert_same(batches_of(loader), expected, device=DEVICE)
        assert len(list(data.DataLoader(range(99)))) == 99  # with no warning
    assert_same(batches_of(loader), expected)
    assert loader.explain() == "100% of the samples were accelerated: 24 of 24."


@pytest.mark.parametrize(
    "options", [{}, {"use_prefetcher": False}, {"use_multi_epochs_loader": True}], ids=str
)
@pytest.mark.parametrize("way", ["one call", "by name"])
def test_timm(image_folder, monkeypatch, options, way):
    timm = pytest.importorskip("timm.data")

    def make():
        seed_all(1)
        settings = {
            "auto_augment": "rand-m9-mstd0.5",
            "num_workers": 2,
            "device": torch.device(DEVICE),
        }
        dataset = timm.ImageDataset(str(image_folder))
        return timm.create_loader(dataset, 32, 4, is_training=True, **settings, **options)

    def on_cpu(loader):
        return [[tensor.cpu() for tensor in batch] for batch, _ in run(loader, 2)]

    expected = on_cpu(make())
    if way == "by name" and "use_multi_epochs_loader" not in options:
        monkeypatch.setattr(data, "DataLoader", DataLoader)
        batches = on_cpu(loader := make())
    else:
        with use_everywhere(DEVICE):
            batches = on_cpu(loader := make())
    assert_same(batches, expected)
    assert share_of(getattr(loader, "loader", loader)) == 100


def test_accelerate(photos):
    accelerator = pytest.importorskip("accelerate").Accelerator()
    photos.paths[3] = photos.paths[3].with_name("missing.jpg")
    loader = DataLoader(photos, 4, dtype=torch.float16, on_error="skip")
    with pytest.warns(match=r"Accelerate is replacing .*use_everywhere"):
        accelerator.prepare(loader)
    with use_everywhere(), pytest.warns(match="bad data"):
        prepared = accelerator.prepare(loader)
        assert [images.dtype for images, _ in prepared] == [torch.float16] * 6
    assert share_of(prepared) == share_of(loader) == 100
    assert [source for source, _ in prepared.skipped()] == [str(photos.paths[3])]


def test_hugging_faces_trainer(photos, tmp_path):
    transformers = pytest.importorskip("transformers")
    pytest.importorskip("accelerate")

    def collate(samples):
        images, labels = data.default_collate(samples)
        return {"pixel_values": images, "labels": labels}

    def train():
        seed_all(1)
        sizes = {"hidden_size": 8, "num_attention_heads": 1, "intermediate_size": 8}
        config = transformers.ViTConfig(image_size=32, num_hidden_layers=1, num_labels=24, **sizes)
        model, seen = transformers.ViTForImageClassification(config), []
        model.register_forward_pre_hook(
            lambda _, __, inputs: seen.append(inputs["pixel_values"].cpu()), with_kwargs=True
        )
        arguments = transformers.TrainingArguments(
            tmp_path, num_train_epochs=2, save_strategy="no", report_to=[], dataloader_num_workers=2
        )
        trainer = transformers.Trainer(model, arguments, collate, photos)
        trainer.train()
        return seen, trainer.callback_handler.train_dataloader

    expected, _ = train()
    with use_everywhere(DEVICE):
        batches, loader = train()
    assert_same(batches, expected)
    assert loader.explain() == "100% of the samples were accelerated: 48 of 48."


def test_fine_tuning_follows_the_same_loss_curve(test_data):
    if os.environ.get("HEADRACE_TEST_DOWNLOADS") != "1":
        pytest.skip("downloads a model; set HEADRACE_TEST_DOWNLOADS=1")
    timm = pytest.importorskip("timm")
    transform = timm.data.create_transform(
        128, is_training=True, auto_augment="rand-m9-mstd0.5-inc1", re_prob=0.25, mean=MEAN, std=STD
    )
    dataset = Photos(sorted((test_data / "photos").glob("*/*"))[::8], transform)

    def losses(loader):
        seed_all(1)
        name = "hf_hub:timm/resnet18.a1_in1k"
        model = timm.create_model(name, pretrained=True, num_classes=len(dataset))
        optimizer, curve = torch.optim.AdamW(model.parameters(), 2e-3), []
        for _ in range(8):
            for images, labels in loader:
                loss = torch.nn.functional.cross_entropy(model(images), labels)
                optimizer.zero_grad()
                loss.backward()
                optimizer.step()
                curve.append(loss.item())
        return curve

    ours = losses(loader := DataLoader(dataset, 16, True, num_workers=2))
    print("losses:", *(f"{loss:.3f}" for loss in ours))
    assert ours == losses(data.DataLoader(dataset, 16, True, num_workers=2))
    assert share_of(loader) == 100 and sum(ours[-2:]) < 0.8 * sum(ours[:2])
