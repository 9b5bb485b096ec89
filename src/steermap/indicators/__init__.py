"""How far a map, from any tool, can be trusted; and how far its labels can."""
