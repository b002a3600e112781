"""Where the training rows live: in memory, or in shards."""
