"""Check each link in the chain by using it, and say how to mend the ones that are broken."""
