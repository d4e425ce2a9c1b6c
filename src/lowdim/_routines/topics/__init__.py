"""Topic models of count matrices: inference, its variational bound, and term weights."""
