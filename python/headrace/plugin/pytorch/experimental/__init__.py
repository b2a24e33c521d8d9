"""Parts of the PyTorch plug-in that DALI calls experimental."""
