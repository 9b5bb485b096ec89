"""From a start to a map: starts, optimisers, schedules and progress."""
