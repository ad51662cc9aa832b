from lhmc.cli.app import main

main()
