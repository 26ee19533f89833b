"""A small simulated study, which shows the analysis and the player to someone who has no recordings yet."""
