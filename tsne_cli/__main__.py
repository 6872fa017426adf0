from tsne_cli.cli.main import run

run()
