"""What is found in a data set and in its map, and the jobs that fit or apply models."""
