from evodedup.cli import main

main()
