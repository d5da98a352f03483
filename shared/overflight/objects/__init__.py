"""Candidates, their selection, outlines, stitching and export."""
