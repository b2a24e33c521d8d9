"""Checks of the TensorFlow and Paddle plug-ins, which run in those frameworks' own interpreter.

other_frameworks.py tensorflow|paddle FOLDER      FOLDER has 24 images, in 3 classes
"""

import sys

import numpy as np

from headrace import fn, pipeline_def

RAGGED = [np.arange(2 * n, dtype=np.int32).reshape(n, 2) for n in (1, 3, 2)]


@pipeline_def(batch_size=5, seed=1)
def images():
    files, labels = fn.readers.file(file_root=sys.argv[2], random_shuffle=True, name="reader")
    return fn.resize(fn.decoders.image(files), size=[6, 7]), labels


@pipeline_def(batch_size=3)
def ragged(source=None):
    return fn.external_source(source, name="x") * 2


def expected_steps(count, **options):
    pipeline = images(**options)
    return [[batch.as_array() for batch in pipeline.run()] for _ in range(count)]


def check_tensorflow():
    import tensorflow as tf

    from headrace.plugin import tf as plugin

    kinds = (tf.uint8, tf.int32)
    dataset = plugin.DALIDataset(
        images(), kinds, ((4, 6, 7, 3), (4,)), batch_size=4, device_id=None
    )
    expected = [(pixels, labels[:, 0]) for pixels, labels in expected_steps(8, batch_size=4)]
    for _ in range(2):
        np.testing.assert_equal(list(dataset.take(8).as_numpy_iterator()), expected)
    model = tf.keras.Sequential([tf.keras.layers.Flatten(), tf.keras.layers.Dense(3)])
    model.compile("sgd", tf.keras.losses.SparseCategoricalCrossentropy(from_logits=True))
    assert len(model.fit(dataset, steps_per_epoch=2, epochs=2, verbose=0).history["loss"]) == 2

    inputs = {"x": tf.data.Dataset.range(7)}
    fed = plugin.experimental.DALIDatasetWithInputs(
        ragged(), tf.int64, input_datasets=inputs, batch_size=3, device_id=None
    )
    assert [batch.numpy().tolist() for batch in fed] == [[0, 2, 4], [6, 8, 10], [12]]
    drawn = plugin.DALIDataset(ragged([np.int32([1, 2, 3])]), tf.int32, batch_size=3)
    assert [batch.numpy().tolist() for batch in drawn] == [[2, 4, 6]]

    with tf.Graph().as_default(), tf.compat.v1.Session() as session:
        dense, sparse = plugin.DALIIterator()(
            images(), shapes=[(5, 6, 7, 3)], dtypes=kinds, sparse=[False, True]
        )
        steps = [session.run([dense, tf.sparse.to_dense(sparse)]) for _ in range(3)]
    np.testing.assert_equal(steps, expected_steps(3))


def check_paddle():
    import paddle

    from headrace.plugin import paddle as plugin

    policy = plugin.LastBatchPolicy.PARTIAL
    iterator = plugin.DALIClassificationIterator(
        images(), reader_name="reader", last_batch_policy=policy
    )
    steps = [[paddle.to_tensor(step[0][name]) for name in ("data", "label")] for step in iterator]
    expected = expected_steps(5)
    expected[-1] = [array[:4] for array in expected[-1]]
    np.testing.assert_equal([[tensor.numpy() for tensor in step] for step in steps], expected)

    sequences = next(plugin.DALIGenericIterator(ragged(lambda: RAGGED), [("x", 1)]))[0]["x"]
    assert sequences.lod() == [[0, 1, 4, 6]]
    np.testing.assert_equal(np.array(sequences), np.concatenate(RAGGED) * 2)
    clipped = plugin.lod_tensor_clip(sequences, 2)
    assert (clipped.lod(), clipped.shape()) == ([[0, 1, 4]], [4, 2])
    assert plugin.to_paddle_type(images().run()[1]) == paddle.framework.core.VarDesc.VarType.INT32


{"tensorflow": check_tensorflow, "paddle": check_paddle}[sys.argv[1]]()
