"""The network, the judge and the model file."""
