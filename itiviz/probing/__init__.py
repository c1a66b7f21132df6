"""Finds the attention heads whose outputs tell true texts from false ones."""
