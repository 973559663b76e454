"""The public Python interface. The command line calls nothing else."""
