"""Speed and memory, each beside a peer that is timed in the same run."""
