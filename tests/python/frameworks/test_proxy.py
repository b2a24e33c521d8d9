"""DALI's DataLoader proxy."""

import numpy as np
import pytest

from headrace import fn
from helpers import build, pillow_decode

torch = pytest.importorskip("torch")

from headrace.plugin.pytorch.experimental import proxy  # noqa: E402


class Pairs(torch.utils.data.Dataset):
    def __init__(self, folder, transform):
        self.paths, self.transform = sorted(folder.glob("*/*")), transform

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, index):
        path = np.frombuffer(bytes(self.paths[index]), np.uint8)
        plain, shape = self.transform(path, 0)
        flipped, _ = self.transform(flip=torch.tensor(1), path=path)
        return {"views": [plain, flipped], "shape": shape, "index": index}


@pytest.fixture
def server():
    def graph():
        files = fn.io.file.read(fn.external_source(name="path"))
        corner = fn.decoders.image_slice(files, start=[0, 0], shape=[9, 9], device="mixed")
        return fn.flip(
            corner, horizontal=fn.external_source(name="flip")
        ).cpu(), fn.peek_image_shape(files)

    with proxy.DALIServer(build(graph, 5)) as opened:
        yield opened


def check(batch, dataset):
    for row, index in enumerate(batch["index"]):
        image = pillow_decode(dataset.paths[index].read_bytes())
        np.testing.assert_array_equal(batch["views"][0][row], image[:9, :9])
        np.testing.assert_array_equal(batch["views"][1][row], image[:9, 8::-1])
        assert batch["shape"][row].tolist() == list(image.shape)
    return batch["index"].tolist()


@pytest.mark.parametrize(
    "options", [{}, {"num_workers": 2}, {"num_workers": 1, "multiprocessing_context": "spawn"}]
)
def test_any_data_set_hands_over_its_decoding(server, image_folder, options):
    dataset = Pairs(image_folder, server.proxy)
    loader = proxy.DataLoader(server, dataset, batch_size=5, shuffle=True, **options)
    assert sorted(index for batch in loader for index in check(batch, dataset)) == list(range(24))


def test_loops_can_be_left_and_mixed_with_single_samples(server, image_folder):
    dataset = Pairs(image_folder, server.proxy)
    loader = proxy.DataLoader(server, dataset, batch_size=4)
    next(iter(loader))
    for batch, other in zip(loader, torch.utils.data.DataLoader(dataset, 4), strict=True):
        assert check(batch, dataset) == check(server.produce_data(other), dataset)
    assert server.produce_data(dataset[0])["shape"].tolist() == [90, 260, 3]


def test_a_collate_function_can_tell_samples_from_batches(server, image_folder):
    samples = [Pairs(image_folder, server.proxy)[index] for index in range(2)]
    for data, kind in [
        (samples, proxy.DALIOutputSampleRef),
        (torch.utils.data.default_collate(samples), proxy.DALIOutputBatchRef),
    ]:
        leaves = torch.utils._pytree.tree_leaves(data)
        assert {type(leaf) for leaf in leaves if hasattr(leaf, "output_idx")} == {kind}


def test_mistakes(server):
    with pytest.raises(TypeError, match="takes the pipeline's inputs: path, flip"):
        server.proxy(b"a", mirror=1)
    with pytest.raises(RuntimeError, match="cannot open gone"):
        server.produce_data(server.proxy(b"gone", 0))
    with pytest.raises(ValueError, match="must be external sources"):
        proxy.DALIServer(build(fn.random.uniform, 1))
