"""Shifting heads, generating under a shift and measuring what it does."""
