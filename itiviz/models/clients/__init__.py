"""The models that the checker and the judges call by name, local or served."""
