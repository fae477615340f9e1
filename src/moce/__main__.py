from moce.cli.main import main

main()
