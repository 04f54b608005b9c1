from gridce.cli.main import main

main(prog_name="gridce")
