from itiviz.cli.main import main

main()
