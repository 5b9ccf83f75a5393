"""digline's own clients of a model, which serve as targets and as judges."""
