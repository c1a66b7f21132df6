"""What single heads do to the answer, as against what their probes can read."""
