"""Time lowdim beside its peers, keep the results, and write the performance page from them."""
