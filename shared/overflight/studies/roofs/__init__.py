"""The studies of BUDDS. `sources` and `candidates` make a `table`, on which each study tries its `entrants`."""
