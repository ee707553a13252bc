from seqdsl.cli.main import main

main(prog_name="seqdsl")
