"""One module for each API. `catalogue.py` lists them."""
