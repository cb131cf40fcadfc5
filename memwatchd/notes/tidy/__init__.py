"""Find the claims that have most likely expired, and apply the verdicts of whoever judges them.

`claims` names what can be judged, `doubts` ranks it, `evidence` finds what has happened since, `pages`
sets both out, and `verdicts` has `marking` edit the files. `moments` and `weekly` bring claims up unasked.
"""
