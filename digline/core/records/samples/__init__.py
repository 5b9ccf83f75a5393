"""How a case's samples are stored, named and chosen."""
