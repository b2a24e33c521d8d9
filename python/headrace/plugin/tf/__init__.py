"""TensorFlow: a pipeline as a data set or an operation. Batches pass through the host."""

from . import experimental
from ._dataset import DALIDataset, dataset_options
from ._operation import DALIIterator, DALIIteratorWrapper, DALIRawIterator, serialize_pipeline

__all__ = [
    "DALIDataset",
    "DALIIterator",
    "DALIIteratorWrapper",
    "DALIRawIterator",
    "dataset_compatible_tensorflow",
    "dataset_distributed_compatible_tensorflow",
    "dataset_inputs_compatible_tensorflow",
    "dataset_options",
    "experimental",
    "serialize_pipeline",
]


def dataset_compatible_tensorflow() -> bool:
    """Nothing here is compiled against TensorFlow, so any version from 2.4 on will do."""
    return True


dataset_distributed_compatible_tensorflow = dataset_compatible_tensorflow
dataset_inputs_compatible_tensorflow = dataset_compatible_tensorflow
