from gdm.cli.app import main

main()
