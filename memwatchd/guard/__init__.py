"""One file through one pass: plan, rewrite, record."""
