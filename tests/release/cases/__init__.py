"""The programs whose results are recorded.

A case that has been recorded never changes, since its record could not be made again. Add another.
"""
