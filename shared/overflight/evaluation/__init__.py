"""Matching, scores and overlay pictures."""
