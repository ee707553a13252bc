from seqdsl.cli.main import run

run()
