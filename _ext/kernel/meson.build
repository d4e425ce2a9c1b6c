modules += {}
