"""What every stage runs on: compiled kernels, threads, signals, memory limits and whole files."""
