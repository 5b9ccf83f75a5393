"""`python -m digline`."""

from digline.cli import main

main()
