"""The pages' pieces: a folder for each page, and `shared`."""
