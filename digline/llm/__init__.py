"""Everything about models: their APIs and prices, digline's clients, and replay."""
