"""The labeling loop: what to ask a person, and what to learn from the answers."""
