"""Running checking methods on a premise set, and scoring and keeping the runs."""
