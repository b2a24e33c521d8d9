"""Real torchrun, Lightning, Ray and JAX."""

import json
import re
import shutil
from pathlib import Path
from unittest import mock

import pytest

from headrace import fn
from headrace.plugin.ray import map_pipeline
from helpers import NO_GPU, apply, build

EXAMPLES = Path(__file__).parents[3] / "examples"
LOOPBACK = {"GLOO_SOCKET_IFNAME": "lo", "OMP_NUM_THREADS": "1"}
TORCHRUN = [
    "-m",
    "torch.distributed.run",
    "--standalone",
    "--local-addr=127.0.0.1",
    "--nproc-per-node=2",
]


@pytest.fixture(scope="module")
def one_a_class(image_folder, tmp_path_factory):
    """23 files, whose labels tell them apart."""
    root = tmp_path_factory.mktemp("one_a_class")
    for path in sorted(image_folder.glob("*/*"))[:23]:
        (root / path.stem).mkdir()
        shutil.copy(path, root / path.stem)
    return root


KILLED = """
import os, signal, sys, torch
sys.path.insert(0, sys.argv.pop(1))
import resumable_ddp as example
steps, report = iter(range(5)), example.report

def report_until_killed(line):
    report(line)
    torch.distributed.barrier()
    if next(steps, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)

example.report = report_until_killed
example.main()
"""


def test_ddp_is_killed_and_resumed(python, one_a_class, tmp_path):
    pytest.importorskip("torchvision")
    (tmp_path / "killed.py").write_text(KILLED)

    def train(*script, state, status=0):
        options = ["--batch-size=3", "--epochs=3", "--backend=gloo"]
        process = python(
            *TORCHRUN, *script, one_a_class, state, *options, env=LOOPBACK, status=status
        )
        return re.findall(r"rank (\d) epoch (\d) loss (\S+) labels (.*)", process.stdout)

    whole = train(EXAMPLES / "resumable_ddp.py", state="whole.pt")
    before = train("killed.py", EXAMPLES, state="state.pt", status=1)
    after = train(EXAMPLES / "resumable_ddp.py", state="state.pt")
    assert (len(before), len(after)) == (12, 12)
    for rank in "01":
        assert [s for s in before + after if s[0] == rank] == [s for s in whole if s[0] == rank]
    orders = [[n for s in whole if s[1] == epoch for n in json.loads(s[3])] for epoch in "012"]
    assert all(len(order) == 24 and set(order) == set(range(23)) for order in orders)
    assert orders[0] != orders[1]


SHARDED = """
import os, sys
from headrace import Pipeline, distributed, fn
from headrace.plugin.pytorch import DALIGenericIterator
with Pipeline(11, device_id="rank", seed=distributed.rank()) as pipeline:
    options = {"random_shuffle": True, "name": "r", **distributed.shard()}
    _, labels = fn.readers.file(file_root=sys.argv[1], **options)
    pipeline.set_outputs(labels.gpu().cpu())
iterator = DALIGenericIterator(pipeline, ["x"], reader_name="r")
batches = [batch["x"].flatten().tolist() for (batch,) in iterator]
os.write(1, f"{batches}\\n".encode())
"""


def test_a_pipelines_shard_follows_the_rank(python, one_a_class, tmp_path):
    pytest.importorskip("torch")
    (tmp_path / "sharded.py").write_text(SHARDED)
    ranks = [
        json.loads(line)
        for line in python(*TORCHRUN, "sharded.py", one_a_class, env=LOOPBACK).stdout.splitlines()
    ]
    assert [len(batches) for batches in ranks] == [2, 2]
    assert {label for batches in ranks for batch in batches for label in batch} == set(range(23))


LIGHTNING = """
import json, os, sys, lightning, torch
from lightning.pytorch.callbacks import ModelCheckpoint
from torchvision import datasets, transforms as t
from headrace.plugin.pytorch import DataLoader

class Model(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.layer, self.seen = torch.nn.Linear(192, 23), []

    def training_step(self, batch, index):
        self.seen.append([self.current_epoch, batch[1].tolist()])
        return torch.nn.functional.cross_entropy(self.layer(batch[0].flatten(1)), batch[1])

    def configure_optimizers(self):
        return torch.optim.SGD(self.parameters(), 0.01)

def fit(checkpoint=None):
    dataset = datasets.ImageFolder(sys.argv[1], t.Compose([t.RandomResizedCrop(8), t.ToTensor()]))
    saving = [ModelCheckpoint(".", "{step}", save_top_k=-1, every_n_train_steps=1)]
    model, saving = Model(), [] if checkpoint else saving
    trainer = lightning.Trainer(
        accelerator="cpu", devices=int(sys.argv[2]), max_epochs=2, callbacks=saving, logger=False,
        enable_checkpointing=not checkpoint, enable_progress_bar=False,
    )
    trainer.fit(model, DataLoader(dataset, 4, shuffle=True), ckpt_path=checkpoint)
    return model.seen

runs = [fit(), fit("step=2.ckpt")]
os.write(1, f"runs {json.dumps(runs)}\\n".encode())
"""


@pytest.mark.parametrize("ranks", [1, 2])
def test_lightning_trains_and_resumes(python, one_a_class, tmp_path, ranks):
    pytest.importorskip("lightning")
    (tmp_path / "fit.py").write_text(LIGHTNING)
    process = python("fit.py", one_a_class, ranks, env=LOOPBACK)
    runs = [json.loads(found) for found in re.findall(r"runs (.*)", process.stdout)]
    assert len(runs) == ranks
    assert "were accelerated" not in process.stderr
    steps = 6 // ranks
    for epoch in (0, 1):
        labels = [n for whole, _ in runs for e, batch in whole if e == epoch for n in batch]
        assert (len(labels), set(labels)) == (22 + ranks, set(range(23)))
    for whole, resumed in runs:
        assert resumed[: steps - 2] == whole[2:steps]
        assert [epoch for epoch, _ in resumed] == [epoch for epoch, _ in whole[2:]]


def test_ray(python, image_folder, tmp_path):
    pytest.importorskip("ray")
    root = shutil.copytree(image_folder, tmp_path / "images")
    (root / "class1/bad.jpg").write_bytes(b"<html>")
    quiet = {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
    fair = {"RAY_worker_niceness": "0"}  # or the tests beside this one starve Ray's workers
    output = python(EXAMPLES / "ray_inference.py", root, env=NO_GPU | quiet | fair).stdout
    paths = sorted(image_folder.glob("*/*"))
    expected = apply(
        lambda f: fn.resize(fn.decoders.image(f), size=32), [path.read_bytes() for path in paths]
    )
    assert re.findall(r"/(\d+\.jpg) \(32, 32, 3\) (\S+) (\S+)", output) == [
        (path.name, f"{image.mean():.2f}", f"{image.mean():.2f}")
        for path, image in zip(paths, expected, strict=True)
    ]


@pytest.mark.parametrize("options", [{}, {"concurrency": None}, {"concurrency": 2}, {"compute": 3}])
def test_ray_is_always_told_to_use_actors(options):
    """Older versions refuse a class that comes with neither `compute` nor `concurrency`."""
    data = pytest.importorskip("ray.data")
    dataset = mock.Mock()
    map_pipeline(dataset, build(lambda: fn.external_source(name="x"), 2), {}, [], **options)
    given = dataset.map_batches.call_args.kwargs
    pool = {name: given[name] for name in ("compute", "concurrency") if given.get(name)}
    growing = {"compute": data.ActorPoolStrategy(min_size=1)}
    assert pool == (options if any(options.values()) else growing)


def test_jax_on_two_devices(python, image_folder):
    pytest.importorskip("jax")
    devices = {"JAX_PLATFORMS": "cpu", "XLA_FLAGS": "--xla_force_host_platform_device_count=2"}
    output = python(EXAMPLES / "train_jax.py", image_folder, env=devices).stdout
    losses = [float(loss) for loss in re.findall(r"3 steps of \(8, 3, 8, 8\), loss (\S+)", output)]
    assert len(losses) == 5
    assert losses[-1] < losses[0] - 1


JAX = """
import sys, jax, numpy as np
from headrace import Pipeline, fn
from headrace.plugin.jax import DALIGenericIterator, LastBatchPolicy
on_gpu = jax.default_backend() == "gpu"

def make():
    with Pipeline(7, seed=1) as pipeline:
        files, _ = fn.readers.file(file_root=sys.argv[1], name="r", pad_last_batch=True)
        images = fn.decoders.image_crop(files, crop=[8, 8], device="mixed" if on_gpu else "cpu")
        pipeline.set_outputs(images)
    return pipeline

twin, policy = make(), LastBatchPolicy.PARTIAL
for batch in DALIGenericIterator(make(), ["x"], reader_name="r", last_batch_policy=policy):
    assert batch["x"].device == jax.devices()[0]
    np.testing.assert_array_equal(batch["x"], twin.run()[0].as_cpu().as_array()[: len(batch["x"])])
    print(len(batch["x"]))
print(next(DALIGenericIterator([make(), make()], ["x"]))["x"].shape)
"""


def test_jax_on_its_own_device(python, image_folder):
    pytest.importorskip("jax")
    output = python("-c", JAX, image_folder, env={"XLA_PYTHON_CLIENT_PREALLOCATE": "false"}).stdout
    assert output.splitlines() == ["7", "7", "7", "3", "(2, 7, 8, 8, 3)"]
