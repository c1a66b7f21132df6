"""Results of evaluations: their records, where they are saved, and their sentences and tables."""
