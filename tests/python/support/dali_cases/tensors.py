"""Operators that make, move and cut tensors."""

import io

import numpy as np

from .kit import add, expressions

expressions("""
    fn.copy(x), fn.copy(f), fn.copy(n)
    fn.cast_like(f * 300, x), fn.cast_like(x, f), fn.cast_like(x, as_(x, 'INT8'))
    fn.zeros(), fn.zeros(shape=[2, 3], dtype=FLOAT), fn.ones(shape=ints([1], [0], [3], [2]))
    fn.zeros_like(n, dtype=UINT8), fn.ones_like(ints([1, 2], [3], [4], [5]))
    fn.full(n, shape=[2, 3]), fn.full(each([1, 2], [3, 4], [5, 6], [7, 8]), shape=[3, 2])
    fn.full_like(each([1, 2], [3], [4], [5]), each(1.5, 2, 3, 4))
    fn.expand_dims(x, axes=[0]), fn.expand_dims(x, axes=[4, 1], new_axis_names='AB')
    fn.expand_dims(n, axes=[0, 1])
    fn.squeeze(x[:1], axes=[0]), fn.squeeze(f[:1, :, :1], axis_names='HC')
    fn.stack(x, x), fn.stack(f, f * 2, f, axis=3, axis_name='K'), fn.stack(n, n + 1)
    fn.stack(x, x[:, ::-1], axis=-2)
    fn.reinterpret(f, dtype=UINT8), fn.reinterpret(f, dtype=INT32, layout='ABC')
    fn.reinterpret(f, shape=[-1, 2], dtype=INT16), fn.reinterpret(f, rel_shape=[1, -1], dtype=INT8)
    fn.permute_batch(x, indices=[3, 3, 0, 1]), fn.permute_batch(f, indices=ints(1, 0, 3, 2))
    fn.lookup_table(x, keys=[0, 7, 200, 7], values=[1.5, 2, -3, 4], default_value=0.25)
    fn.lookup_table(x - 100, keys=[1, 2], values=[300, -5], dtype=INT16)
    fn.lookup_table(as_(x, 'INT64') * 250, keys=[250, 60000], values=[3, 4], dtype=UINT8)
    fn.get_property(x, key='layout')

    fn.pad(x), fn.pad(f, axes=[1], fill_value=-2.5), fn.pad(x, axis_names='H', align=[16])
    fn.pad(x, shape=[50, -1, 4], fill_value=7), fn.pad(x, axes=[1, 0], shape=[1, 1], align=[8, 5])
    fn.pad(x, axes=[0], shape=ints([40], [2], [130], [22]), fill_value=each(1, 2, 3, 4))
    fn.pad(as_(x, 'INT64'), axes=[-1], align=ints([1], [2], [4], [3]))
    fn.pad(k.data([[1, 2], [], [3], [4, 5, 6]], np.int16), fill_value=-1)

    fn.slice(x, start=[3, 5], shape=[10, 12]), fn.slice(f, start=[1], end=[3], axes=[2])
    fn.slice(x, rel_start=[0.25, 0.1], rel_end=[0.9, 0.77], axis_names='HW')
    fn.slice(x, rel_start=[0.3, 0.3], rel_shape=[0.45, 0.5], dtype=FLOAT)
    fn.slice(x, start=[-4, 10], shape=[70, 70], out_of_bounds_policy='pad', fill_values=[1, 2, 3])
    fn.slice(k.images(layout='CHW'), start=[-4, 10], end=[70, 70], out_of_bounds_policy='pad',
        fill_values=[1, 2, 3])
    fn.slice(x, start=[-4, 10], shape=[70, 70], out_of_bounds_policy='trim_to_shape')
    fn.slice(x, each(*[[0.1, 0.35]] * 4), each(*[[0.45, 0.5]] * 4))
    fn.slice(f, ints(*[[7, 2]] * 4), ints([1, 2], [3, 4], [0, 6], [7, 8]), axes=[0, 1])
    fn.slice(x, each(*[[7, 2]] * 4), each(*[[5, 6]] * 4), normalized_anchor=False,
        normalized_shape=False)
    fn.slice(x, start=ints([1], [2], [0], [0]), shape=[1], axes=ints([0], [1], [2], [-1]))

    fn.erase(x, anchor=[3, 5], shape=[10, 12]), fn.erase(f, anchor=[2], shape=[9], axes=[1])
    fn.erase(x, anchor=[3, 5, 30, -4], shape=[10, 12, 99, 20], fill_value=[1, 2, 3])
    fn.erase(k.images(layout='CHW'), anchor=[3, 5], shape=[10, 12], fill_value=[1, 2, 3])
    fn.erase(x, anchor=[0.5, 0.4], shape=[0.3, 0.25], normalized=True, axis_names='WH')
    fn.erase(x, anchor=[0.5, 0.4], shape=[9, 8], normalized_anchor=True, centered_anchor=True)
    fn.erase(x, anchor=each([1, 2], [3, 4, 20, 20], [5, 6], [7, 8]),
        shape=each([9, 9], [2, 3, 4, 5], [1, 1], [0, 4]), fill_value=each([1], [2], [3], [4]))

    fn.multi_paste(x, in_ids=[1, 2], shapes=np.int32([[10, 12], [20, 8]]), output_size=[30, 40],
        out_anchors=np.int32([[0, 0], [5, 6]]), in_anchors=np.int32([[1, 2], [3, 4]]))
    fn.multi_paste(f, in_ids=ints([0], [0], [3], [2]), shapes_rel=np.float32([[0.1, 0.1]]),
        in_anchors_rel=np.float32([[0.5, 0.25]]), out_anchors_rel=np.float32([[0.3, 0.1]]),
        output_size=[50, 60])
    fn.multi_paste(x[:20, :40], x[1:21, 5:45], shapes=np.int32([[20, 40], [9, 9]]), dtype=FLOAT,
        out_anchors=np.int32([[0, 0], [4, 7]]))

    fn.transform_translation(offset=[1, 2])
    fn.reinterpret(n, ints([4], [4], [4], [4]), dtype=UINT8), fn.copy(x, name='COPY')
""")
expressions("fn.peek_image_shape(k.files(), type=INT32)", needs_old_dali=True)
expressions("fn.slice(f * 300, start=[1, 1], shape=[9, 9], dtype=UINT8)", 1)  # DALI truncates


def decode_npy(k, **arguments):
    file = io.BytesIO()
    np.save(file, np.arange(24, dtype=np.int16).reshape(2, 3, 4) * 20)
    return k.fn.decoders.numpy(k.on_host([list(file.getvalue())] * 4, np.uint8), **arguments)


add("decoders.numpy", decode_npy)
add("decoders.numpy dtype", lambda k: decode_npy(k, dtype=k.types.UINT8))
