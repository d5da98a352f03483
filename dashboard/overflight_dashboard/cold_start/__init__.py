"""The study `cold-start`. It drives a whole dashboard, so it cannot be a plan like the other studies."""
