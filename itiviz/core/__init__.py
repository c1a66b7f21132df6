"""Settings, errors, limits and statistics that every other package uses."""
