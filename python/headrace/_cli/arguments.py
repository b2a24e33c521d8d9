"""Types of command-line arguments."""

import argparse
from collections.abc import Callable


def whole_number(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        # The length comes first, since `int` has an error of its own for thousands of digits.
        if not (text.isdecimal() and len(text) < 100 and 1 <= int(text) <= most):
            raise argparse.ArgumentTypeError(f"{text!r:.40} is not a whole number from 1 to {most}")
        return int(text)

    return parse


# The first three are the library's limits.
batch_size = whole_number(2**20)
pixel_count = whole_number(2**48)
thread_count = whole_number(1024)
positive = whole_number(2**63 - 1)
