"""Taking a steering elsewhere: as a small file, as hooks on a user's model, or baked in."""
