"""Recording what a data set does to its images, and replaying that for a whole batch.

docs/recording.md follows a sample through these modules.
"""

# These register their hooks as they are imported.
from . import collating, dispatching, pillow_hooks, shortcuts, torchvision_hooks, transformers_hooks  # noqa: F401
