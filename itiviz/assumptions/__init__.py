"""Breaking a question into assumptions, checking each and answering."""
