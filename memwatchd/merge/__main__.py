import sys

from memwatchd.merge.driver import main

sys.exit(main(sys.argv[1:]))
