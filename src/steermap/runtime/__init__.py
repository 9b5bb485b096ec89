"""What every stage runs on: compiled code, threads, signals, memory limits and whole files."""
