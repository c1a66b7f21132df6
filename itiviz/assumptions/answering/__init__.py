"""Our answer, which says only what the sources do, and the check of other answers."""
