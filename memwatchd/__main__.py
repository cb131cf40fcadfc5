from memwatchd.cli import main

main()
