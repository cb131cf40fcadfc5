"""Remember, recall and brief. The Markdown files are the truth, and the search index is only a cache."""

import os

# numpy reads these on import. BLAS's threads wait for each other by spinning, so that on a busy machine a
# search with two took 800 ms instead of 10. Indexing starts threads of its own, which share no work.
os.environ.update(OPENBLAS_NUM_THREADS="1", VECLIB_MAXIMUM_THREADS="1")
