from rgkeras.cli import main

main()
