"""What every stage runs on: compiled kernels, threads, memory limits and whole files."""
