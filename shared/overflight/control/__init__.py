"""Expansion of the operator graph, rewards, and the choice of paths."""
