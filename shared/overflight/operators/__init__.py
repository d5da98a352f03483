"""Tokens, and the library of operators that pass them along."""
