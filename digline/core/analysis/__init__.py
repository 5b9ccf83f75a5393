"""Questions that gate nothing: which run is better, and whether a judge agrees with a person."""
