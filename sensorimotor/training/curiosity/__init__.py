"""Intrinsic rewards, for any SB3 algorithm and any `VecEnv`."""
