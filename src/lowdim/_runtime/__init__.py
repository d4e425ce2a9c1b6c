"""CPU tiers, threads, progress, memory and settings: what every routine runs on."""
