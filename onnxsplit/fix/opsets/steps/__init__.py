"""The exact equivalents for the steps of `changelog.py`, by family of operators."""
