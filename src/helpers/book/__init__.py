"""Turn the notebooks into a site: choose parameters, execute, record, render."""
