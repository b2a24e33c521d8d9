"""Random sequences of calls, against simple models: no sample is lost, repeated or foreign."""

import concurrent.futures
import itertools
import pickle
import random
import sys

import numpy as np
import pytest

from headrace import fn
from helpers import build
from interrupting import despite_interruption, interrupted_at, stop_interrupting
from numbered import numbered_folder, numbered_image, numbers_in

pytestmark = pytest.mark.filterwarnings(
    "ignore:bad data is being skipped",
    "ignore:an interrupted source is started again",
    "ignore:Headrace. .* were accelerated",
)

COUNT, BAD = 40, {3, 4, 17, 26, 38}
SEEDS, CALLS = range(12), 60
END = "the end of the epoch"


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("numbered")
    return numbered_folder(root / "bad", COUNT, BAD), numbered_folder(root / "good", COUNT)


@pytest.fixture(scope="module")
def threads():
    interval = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        yield pool
    sys.setswitchinterval(interval)


def or_end(take):
    try:
        return take()
    except StopIteration:
        return END


def drive(subject, chance, threads):
    """`subject.expected` lists what must come next, as far as the end of the epoch."""
    for _ in range(CALLS):
        call = chance.choice(["take", "take", "interrupt", "share", "resume", "reset", "feed"])
        point, left = chance.randrange(chance.choice([40, 150, 400])), len(subject.expected)
        if call == "share" and left > 1:
            others = [threads.submit(subject.take) for _ in range(min(left - 1, 3))]
            batches = [despite_interruption(point, subject.take)]
            subject.check([*batches, *(other.result() for other in others)])
        elif call == "interrupt" and left:
            was_interrupted, batch = interrupted_at(point, subject.take)
            subject.check([] if was_interrupted else [batch])
            if chance.random() < 0.5:
                subject.resume()
        elif call in ("resume", "reset", "feed"):
            getattr(subject, call, lambda: None)()
        elif left:
            subject.check([subject.take()])
        else:
            subject.end_epoch()


class Subject:
    def __init__(self, chance):
        self.chance, self.expected, self.taken = chance, [], 0

    def options(self):
        depth, threads = self.chance.randint(1, 4), self.chance.randint(1, 3)
        return {"prefetch_queue_depth": depth, "num_threads": threads, "on_error": "skip"}

    def matches(self, batch, expected):
        return batch == expected

    def check(self, batches):
        """Threads get the next batches in any order, but each exactly once."""
        wanted, self.expected = self.expected[: len(batches)], self.expected[len(batches) :]
        self.taken += len(batches)
        assert len(wanted) == len(batches)
        orders = itertools.permutations(batches)
        assert any(all(map(self.matches, order, wanted)) for order in orders), (batches, wanted)


def is_replaced_fairly(numbers, order, allowed):
    pairs = zip(numbers, order, strict=False)
    return len(numbers) == len(order) and all(
        found in allowed - BAD if wanted in BAD else found == wanted for found, wanted in pairs
    )


class Shard(Subject):
    """The model is the same reader on whole files. Each batch carries a random tag."""

    def __init__(self, chance, folders, decoder):
        super().__init__(chance)
        self.folder, self.decoder, self.size = folders[0], decoder, chance.randint(1, 5)
        self.reader = {"num_shards": chance.randint(1, 3), "pad_last_batch": True}
        self.reader |= {"shard_id": chance.randrange(self.reader["num_shards"])}
        order = ["random_shuffle", "shuffle_after_epoch", "stick_to_shard", "dont_use_mmap"]
        self.reader |= {chance.choice(order): True}
        self.model, self.pipeline = self.make(folders[1]), self.make(self.folder)
        self.end_epoch()

    def make(self, folder, **options):
        def graph():
            files, labels = fn.readers.file(file_root=folder, name="r", **self.reader)
            return fn.decoders.image(files, device=self.decoder), labels, fn.random.uniform()

        return build(graph, self.size, **self.options(), **options)

    def read(self, outputs):
        assert numbers_in(outputs[0]) == numbers_in(outputs[1])
        return outputs[2].as_array().tolist(), numbers_in(outputs[1])

    def take(self):
        outputs = self.pipeline.run()
        stop_interrupting()
        return self.read(outputs)

    def end_epoch(self):
        steps = -(-self.model.epoch_size("r") // self.reader["num_shards"] // self.size)
        batches = [self.read(self.model.run()) for _ in range(steps)]
        shard = {number for _, numbers in batches for number in numbers}
        self.expected = [(*batch, shard) for batch in batches]

    def matches(self, batch, expected):
        return batch[0] == expected[0] and is_replaced_fairly(batch[1], *expected[1:])

    def reset(self):
        self.pipeline.reset()

    def resume(self):
        if self.chance.random() < 0.5:
            self.pipeline = pickle.loads(pickle.dumps(self.pipeline))
        else:
            self.pipeline = self.make(self.folder, checkpoint=self.pipeline.checkpoint())


def good_batches(size, is_batched):
    """A last, partial batch of samples is dropped, and so is a batch with nothing good."""
    batches = [list(range(COUNT))[first : first + size] for first in range(0, COUNT, size)]
    kept = [[n for n in b if n not in BAD] for b in batches if is_batched or len(b) == size]
    return [batch for batch in kept if batch]


class Source(Subject):
    """A generator that is started again for each epoch, alone or under an iterator."""

    def __init__(self, chance, decoder, iterator):
        super().__init__(chance)
        self.decoder, self.iterator, self.size = decoder, iterator, chance.randint(2, 7)
        self.kind = {"batch": chance.random() < 0.5, "parallel": chance.random() < 0.3}
        self.files = [np.frombuffer(numbered_image(n, BAD), np.uint8) for n in range(COUNT)]
        self.expected = good_batches(self.size, self.kind["batch"])
        self.make(None)

    def make(self, checkpoint):
        def source():
            if self.kind["batch"]:
                yield from (self.files[i : i + self.size] for i in range(0, COUNT, self.size))
            else:
                yield from self.files

        def graph():
            files = fn.external_source(source, cycle="raise", **self.kind)
            return fn.decoders.image(files, device=self.decoder)

        self.pipeline = build(graph, self.size, checkpoint=checkpoint, **self.options())
        self.pipeline.build()
        self.batches = self.iterator and self.iterator(self.pipeline, ["x"])

    def take(self):
        batch = self.batches.__next__()[0]["x"] if self.batches else self.pipeline.run()[0]
        stop_interrupting()
        return numbers_in(batch)

    def end_epoch(self):
        assert or_end(self.take) == or_end(self.take) == END
        despite_interruption(self.chance.randrange(30), (self.batches or self.pipeline).reset)
        self.expected = good_batches(self.size, self.kind["batch"])

    def reset(self):
        """It starts the next epoch only after the last batch, whether or not the end was seen."""
        (self.batches or self.pipeline).reset()
        self.expected = self.expected or good_batches(self.size, self.kind["batch"])

    def resume(self):
        self.make(self.batches.checkpoints()[0] if self.batches else self.pipeline.checkpoint())


class Fed(Subject):
    """Batches come out as they were fed. Those outstanding at a checkpoint are fed again."""

    def __init__(self, chance, decoder, threads):
        super().__init__(chance)
        self.decoder, self.threads, self.outstanding = decoder, threads, []
        self.make(None)

    def make(self, checkpoint):
        def graph():
            images = fn.decoders.image(fn.external_source(name="file"), device=self.decoder)
            return images, fn.external_source(name="tag")

        self.pipeline = build(graph, 4, checkpoint=checkpoint, **self.options())

    def inputs(self, numbers):
        return {"file": [numbered_image(n, BAD) for n in numbers], "tag": np.array(numbers)}

    def draw(self):
        good = self.chance.choice(sorted(set(range(COUNT)) - BAD))
        numbers = [good, *self.chance.choices(range(COUNT), k=self.chance.randint(0, 3))]
        return numbers, [n for n in numbers if n not in BAD]

    def send(self, numbers):
        for name, data in self.inputs(numbers).items():
            self.threads.submit(self.pipeline.feed_input, name, data).result()

    def feed(self):
        for _ in range(self.chance.randint(1, 6)):
            numbers, kept = self.draw()
            self.send(numbers)
            self.outstanding.append(numbers)
            self.expected.append(kept)

    def take(self, **inputs):
        images, tags = self.pipeline.run(**inputs)
        stop_interrupting()
        assert numbers_in(images) == numbers_in(tags)
        return numbers_in(tags)

    def end_epoch(self):
        """With nothing outstanding, each of several requests at once gets its own answer."""
        (mine, my_answer), *others = [self.draw() for _ in range(4)]
        futures = [self.threads.submit(self.take, **self.inputs(numbers)) for numbers, _ in others]
        abandoned, inputs = self.inputs(self.draw()[0]), self.inputs(mine)
        interrupted_at(self.chance.randrange(120), lambda: self.take(**abandoned))
        assert self.take(**inputs) == my_answer
        assert [future.result() for future in futures] == [answer for _, answer in others]

    def resume(self):
        self.make(self.pipeline.checkpoint())
        for numbers in self.outstanding[self.taken :]:
            self.send(numbers)


class Loader(Subject):
    """The model is PyTorch's loader over the samples' numbers, with the same seed."""

    def __init__(self, chance, folders, torch):
        super().__init__(chance)
        self.torch, self.size, self.epoch = torch, chance.randint(1, 6), 0
        self.kind = chance.choice(["shuffle", "subset", "rank", "weighted"])
        self.is_compiled = chance.random() < 0.7
        self.folder = folders[0 if self.is_compiled else 1]
        self.model = torch.utils.data.DataLoader(range(COUNT), self.size, **self.order())
        self.loader = self.make()
        self.begin_epoch()

    def order(self):
        data, generator = self.torch.utils.data, self.torch.Generator().manual_seed(5)
        sampler = {
            "shuffle": lambda: data.RandomSampler(range(COUNT), generator=generator),
            "subset": lambda: data.SubsetRandomSampler(range(0, COUNT, 2), generator),
            "rank": lambda: data.DistributedSampler(range(COUNT), 2, 1),
            "weighted": lambda: data.WeightedRandomSampler([1, 0] * 20, 30, generator=generator),
        }[self.kind]()
        return {"sampler": sampler}

    def make(self):
        from torchvision import datasets, transforms

        from headrace.plugin.pytorch import DataLoader

        data = datasets.ImageFolder(self.folder, transforms.PILToTensor())
        collate = self.torch.utils.data.default_collate
        options = {} if self.is_compiled else {"collate_fn": lambda samples: collate(samples)}
        depth = {"prefetch_factor": self.chance.randint(1, 3), "num_workers": 2}
        return DataLoader(data, self.size, on_error="skip", **self.order(), **options or depth)

    def set_epoch(self, loader):
        if self.kind == "rank":
            loader.sampler.set_epoch(self.epoch)

    def begin_epoch(self):
        self.set_epoch(self.model)
        self.set_epoch(self.loader)
        order = [batch.tolist() for batch in self.model]
        allowed = {number for batch in order for number in batch}
        self.expected = [(batch, allowed) for batch in order]
        self.batches, self.taken = iter(self.loader), 0

    def take(self):
        images, labels = self.batches.__next__()
        assert numbers_in(images) == labels.tolist()
        return labels.tolist()

    def matches(self, batch, expected):
        return is_replaced_fairly(batch, *expected) if self.is_compiled else batch == expected[0]

    def end_epoch(self):
        assert or_end(self.take) == END
        self.epoch += 1
        self.begin_epoch()

    def resume(self):
        if not self.expected:
            return self.end_epoch()
        state, self.loader = pickle.dumps(self.loader.state_dict()), self.make()
        self.loader.load_state_dict(pickle.loads(state))
        self.set_epoch(self.loader)
        self.batches = iter(self.loader)
        return None


@pytest.mark.parametrize("seed", SEEDS)
def test_a_sharded_reader(seed, folders, threads, decoder):
    chance = random.Random(seed)
    drive(Shard(chance, folders, decoder), chance, threads)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_source(seed, threads, decoder):
    chance = random.Random(seed)
    drive(Source(chance, decoder, None), chance, threads)


@pytest.mark.parametrize("seed", SEEDS)
def test_an_iterator(seed, threads):
    iterator = pytest.importorskip("headrace.plugin.pytorch").DALIGenericIterator
    chance = random.Random(seed)
    drive(Source(chance, "cpu", iterator), chance, threads)


@pytest.mark.parametrize("seed", SEEDS)
def test_a_fed_pipeline(seed, threads, decoder):
    chance = random.Random(seed)
    drive(Fed(chance, decoder, threads), chance, threads)


@pytest.mark.parametrize("seed", range(3 * len(SEEDS)))
def test_the_loader(seed, folders, threads):
    pytest.importorskip("torchvision")
    chance = random.Random(seed)
    drive(Loader(chance, folders, pytest.importorskip("torch")), chance, threads)
