from tsne_cli.cli import run

run()
