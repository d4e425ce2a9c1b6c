"""Non-negative matrix factorisation: starts, updates, their alternation, and exact coefficients."""
