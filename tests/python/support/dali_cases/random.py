"""Random operators, which are compared in distribution."""

from .kit import MANY, expressions

expressions(
    """
    fn.random.normal(device=k.device), fn.random.normal(mean=3, stddev=0.5, shape=[2, 2])
    fn.random.normal(ints(*[[1, 2]] * 500), mean=fn.random.uniform(), stddev=4, dtype=INT16)
    fn.random.beta(), fn.random.beta(alpha=0.2, beta=0.2)
    fn.random.beta(alpha=5, beta=2, shape=[3])
    fn.random.beta(alpha=fn.random.uniform(range=[0.5, 3]), dtype=FLOAT64)
    fn.random.choice(5), fn.random.choice(3, p=[0.1, 0.6, 0.3], shape=[2])
    fn.random.choice(np.float32([[1, 2], [3, 4], [9, 0]]), shape=[2])
    fn.random_crop_generator(ints(*[[90, 120]] * 500))
    fn.random_crop_generator(ints(*[[40, 200, 3]] * 500), random_area=[0.3, 0.9], num_attempts=3)
    [fn.batch_permutation(**{name: True}) for name in ('allow_repetitions', 'no_fixed_points')]
    fn.batch_permutation(), fn.batch_permutation() - ints(*range(500))
    fn.batch_permutation(no_fixed_points=True) == ints(*range(500))
    fn.noise.gaussian(k.data([[1, 5, 9, 2, 3]] * 500), mean=2, stddev=3)
    fn.noise.gaussian(k.data([[[3, 128, 250]]] * 500, np.uint8, 'HW'), stddev=10)
    fn.noise.salt_and_pepper(k.data([[[[3, 128, 250]] * 2]] * 500, np.uint8, 'HWC'), prob=0.4)
    [fn.reductions.sum(fn.noise.salt_and_pepper(k.data([[[[0.5] * 3]]] * 500, layout='HWC'),
        prob=0.5, salt_vs_pepper=0.8, per_channel=alone)) for alone in (False, True)]
    fn.noise.salt_and_pepper(k.data([[[[7]]]] * 500, np.int16, 'HWC'), prob=0.6, salt_val=9,
        pepper_val=fn.random.uniform(values=[1, 2]))
    [fn.segmentation.random_mask_pixel(ints(*[np.arange(30).reshape(5, 6) % 7] * 500), **given)
        for given in ({}, {'foreground': 1}, {'foreground': 1, 'value': 3},
        {'foreground': 1, 'threshold': 4.0}, {'foreground': 1, 'threshold': 9.0})]
    """,
    **MANY,
)
