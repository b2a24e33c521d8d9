"""Mathematical functions and reductions."""

from .kit import expression, expressions

FUNCTIONS = """
    abs acos asin asinh atan atanh cbrt ceil cos cosh exp fabs floor log log10 log2 rsqrt sin sinh
    sqrt tan tanh"""
for name in FUNCTIONS.split():
    arguments = ["f", "x | 1" if name == "rsqrt" else "x & 1", "n // n"]
    if name in ("abs", "ceil", "fabs", "floor"):
        arguments += ["f * 9 - 4", "as_(x - 100, 'INT8')"]
    expression(", ".join(f"math.{name}({a})" for a in arguments), 1e-6, relative=1e-5)
    expression(f"math.{name}(as_(f, 'FLOAT64'))", relative=1e-14, gpu_last_places=4)
expressions(
    """
    math.acosh(f + 1), math.acosh(n)
    math.atan2(f - 0.5, f[:, ::-1] - 0.5), math.atan2(x, 9), math.atan2(1.5, n)
    math.fpow(x, 2), math.fpow(f, n), math.pow(x, 2), math.pow(f, 1.5), math.pow(2, n)
    math.clamp((x - 128.0) / 64 + f * f, -1, 1) * (f > 0.3)
    """,
    1e-6,
    relative=1e-5,
)
expressions(
    """
    math.clamp(x, 200, 50), math.clamp(f, 0.7, 0.2), math.clamp(x, x ^ 85, x ^ 170)
    math.clamp(as_(x, 'INT64'), n * 40, 99), math.clamp(as_(f, 'FLOAT64'), 1, 0)
    """
)

AXES = ["", "axes=[0, 1]", "axis_names='W', keep_dims=True", "axes=[-1]", "axes=[2, 0]"]
for axes in AXES:
    for name in ("min", "max", "sum", "mean", "mean_square", "rms"):
        inputs = ["x", "f", "as_(x - 100, 'INT16')", "as_(x, 'INT64')"]
        calls = (f"fn.reductions.{name}({data}, {axes})" for data in inputs)
        expression(", ".join(calls), relative=0 if name in ("min", "max") else 2e-5)
    for name in ("variance", "std_dev"):
        mean = f"fn.reductions.mean(x, {axes})"
        expression(f"fn.reductions.{name}(x, {mean}, ddof=1, {axes})", 1e-2, relative=1e-4)
expressions(
    """
    fn.reductions.sum(x, dtype=FLOAT), fn.reductions.sum(x, axes=[2], dtype=UINT64)
    fn.reductions.sum(x, axes=[2], dtype=UINT8), fn.reductions.sum(n), fn.reductions.max(n)
    fn.reductions.sum(x, axes=[]), fn.reductions.min(k.images(layout='CHW'), axis_names='HW')
    fn.reductions.variance(f, 0.5), fn.reductions.std_dev(x, 100.0)
    """,
    relative=1e-4,
)
expressions(
    """
    x % 7, (x - 100) % n, -7 % n, as_(x, 'INT8') % as_(n, 'UINT8'), as_(x, 'INT64') % -9
    (f * 20 - 10) % 2, x % 2.5, 100 % (f + 1), as_(f, 'FLOAT64') % 0.1, (n + 2**24) % 2.0
    x << n, x >> n, (x - 100) >> 2, (x - 100) << 3, 1 << n, x << as_(n, 'UINT8'), 999 >> n
    as_(x - 100, 'INT64') << 40, as_(x - 100, 'INT64') >> n, as_(x, 'UINT64') << as_(n, 'UINT64')
    (x > 99) >> (x > 199), (x > 99) << 3, as_((x > 99) << (x > 199), 'BOOL') & True
    ~x, ~(x > 99), ~n, ~as_(x, 'INT64'), ~as_(x, 'UINT16'), ~~(n > 2), abs(x - 100), abs(f - 0.5)
    """,
    is_new=True,
)
