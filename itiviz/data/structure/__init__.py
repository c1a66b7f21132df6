"""A document's headings, lists and tables: reading them, and making units that stand alone."""
