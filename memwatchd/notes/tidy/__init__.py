"""Find the claims that have most likely expired, and apply the verdicts of whoever judges them.

`claims` names what can be judged, `doubts` ranks it, `evidence` finds what has happened since, `pages`
sets both out, and `verdicts` marks the files.
"""
