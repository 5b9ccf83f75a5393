"""Values and decisions: no file, process or clock is touched here."""
