from lightstudio.cli.main import main

main()
