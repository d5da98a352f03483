"""Training, detection and evaluation, each written once as stages of units."""
