"""An evaluation as a page with charts."""
