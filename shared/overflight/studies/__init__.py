"""The papers' experiments, each a plan that ends in a report."""
