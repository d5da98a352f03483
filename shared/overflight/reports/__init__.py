"""Pages for people: the studies' reports, and the explanation of a model."""
