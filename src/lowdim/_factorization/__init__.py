"""Low-rank factorisations of ratings, counts and non-negative data."""
