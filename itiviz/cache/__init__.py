"""The store on disk: keys, manifests, locks and array files."""
