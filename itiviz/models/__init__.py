"""Every model that itiviz calls."""
