"""Exact nearest neighbours. `index.NeighborIndex` is the way in; it picks one of the other routes."""
