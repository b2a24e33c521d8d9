"""What DALI calls experimental. Here it is released like everything else."""
