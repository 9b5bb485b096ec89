"""The experiments of the ClassNeRV and graph coupling papers, with a verdict on each claim."""
