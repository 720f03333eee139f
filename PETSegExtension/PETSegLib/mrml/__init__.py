"""Nodes as `petseg` types, and back. RAS stays in here. Each `space` argument is the node whose own axes are meant."""
